//! Matching, and its JSON form.

use fastrand::Rng;
use statewalk::pattern::NoTokens;
use statewalk::value::{Token, TokenType};
use statewalk::{Json, Pattern, json};

/// Reads the JSON form, in which a token's label is its rank.
fn pattern(json: Json) -> Pattern {
    let mut token =
        |rank: &str| Pattern::Token(Token { of: TokenType(0), rank: rank.parse().unwrap() });
    Pattern::from_json(&json, &mut token).unwrap()
}

fn token(rank: i32) -> serde_json::Value {
    serde_json::json!({ "$token": rank.to_string() })
}

#[test]
fn each_matcher_takes_what_it_should_and_explains_the_rest() {
    for (written, fits, misfit, message) in [
        (json!({"a": 1}), json!({"a": 1.0, "b": 2}), json!({}), "at /a: expected 1, saw nothing"),
        (json!({"a/b": null}), json!({}), json!({"a/b": 0}), "at /a~1b: expected null, saw 0"),
        (
            json!({"a": {"$absent": true}}),
            json!({}),
            json!({"a": null}),
            "at /a: expected absent(), saw null",
        ),
        (
            json!({"$map": [["a", 1]]}),
            json!({"a": 1}),
            json!({"a": 1, "b": 2}),
            "at /b: expected no such entry, saw 2",
        ),
        (json!([1, 2]), json!([1, 2]), json!([2, 1]), "at /0: expected 1, saw 2"),
        (json!([1]), json!([1]), json!([]), "expected 1 element, [1], saw []"),
        (
            json!({"$unordered": [1, 1, 2]}),
            json!([1, 2, 1]),
            json!([2, 1, 2]),
            "at /2: expected 1, saw 2",
        ),
        (json!({"$one_of": [1, 2]}), json!(2), json!(3), "expected one_of(1, 2), saw 3"),
        (
            json!({"$between": [1, 2.5]}),
            json!(2.5),
            json!(2.51),
            "expected between(1, 2.5), saw 2.51",
        ),
        (json!({"$like": 1}), json!(0.5), json!("1"), r#"expected like(1), saw "1""#),
        (
            json!({"$contains": "é"}),
            json!("café"),
            json!("cafe"),
            r#"expected contains("é"), saw "cafe""#,
        ),
        (
            json!({"$text": ["n", 1]}),
            json!("n1"),
            json!("n10"),
            r#"expected text("n", 1), saw "n10""#,
        ),
        (
            json!({"$matches": ["b+$", "b"]}),
            json!("abb"),
            json!("ba"),
            r#"expected matches("b+$"), saw "ba""#,
        ),
        (
            json!({"$any": true}),
            json!(null),
            json!({"status": 404}),
            "at /status: expected a status below 400, saw 404",
        ),
    ] {
        let pattern = pattern(written.clone());
        assert!(pattern.matches(&fits) && !pattern.matches(&misfit), "{written}");
        assert!(pattern.matches(&pattern.example(&mut |_| Json::Null)), "{written}");
        assert_eq!(pattern.mismatch(&misfit, &NoTokens).unwrap().to_string(), message);
        assert_eq!(pattern.to_json(&mut |_| Json::Null), written);
    }
}

#[test]
fn unordered_elements_are_paired_as_a_whole_and_not_greedily() {
    let items = json!({"$unordered": [{"$like": 0}, {"$between": [1, 2]}, 1]});
    assert!(pattern(items.clone()).matches(&json!([1, 2, 3])));
    assert!(!pattern(items).matches(&json!([1, 3, 3])));
    let rows =
        |order: &mut dyn Iterator<Item = i32>| Vec::from_iter(order.map(|n| json!({ "n": n })));
    let long = pattern(json!({ "$unordered": rows(&mut (0..5000)) }));
    assert!(long.matches(&rows(&mut (0..5000).rev()).into()));
    assert!(!long.matches(&rows(&mut (1..5001)).into()));
}

#[test]
fn tokens_are_read_in_every_way_that_fits() {
    let ways = |written, seen| pattern(written).fit(&seen, &NoTokens).ways.len();
    assert_eq!(ways(json!([token(1), token(1)]), json!([7, 8])), 0);
    assert_eq!(ways(json!([token(1), token(2)]), json!([7, 7])), 0);
    assert_eq!(ways(json!({"$unordered": [token(1), token(2), 9]}), json!([9, 7, 8])), 2);
    assert_eq!(ways(json!({"$map": [[token(1), 0], [token(2), 1]]}), json!({"a": 1, "b": 0})), 1);
    assert_eq!(ways(json!({"$text": [token(1), "-", token(2)]}), json!("a-b-c")), 2);

    let alike = pattern(json!({ "$unordered": Vec::from_iter((1..=20).map(token)) }));
    let fit = alike.fit(&json!(Vec::from_iter(1..=20)), &NoTokens);
    assert!(!fit.is_complete && !fit.ways.is_empty());
}

#[test]
fn a_token_has_a_pointer_only_where_its_place_is_sure() {
    let written = json!({"a/b": [0, token(1)], "set": {"$unordered": [token(2), token(3)]}});
    assert_eq!(
        pattern(written).shown_tokens(),
        [(Token { of: TokenType(0), rank: 1 }, "/a~1b/1".into())]
    );
}

fn any_pattern(rng: &mut Rng, depth: u32) -> Json {
    let parts =
        |rng: &mut Rng| Vec::from_iter((0..rng.usize(1..3)).map(|_| any_pattern(rng, depth - 1)));
    let name = *rng.choice(&["status", "a"]).unwrap();
    match rng.u8(..if depth == 0 { 8 } else { 16 }) {
        0 => json!(null),
        1 | 2 => json!(rng.choice([200, 404])),
        3 => json!({"$between": [rng.choice([0, 400]), rng.choice([400, 500])]}),
        4 => json!({"$like": rng.choice([json!(1), json!("x"), json!({})])}),
        5 => json!({"$absent": true}),
        6 => json!({"$text": ["x", rng.choice(["", "y"])]}),
        7 => json!({"$any": true}),
        8 => json!(parts(rng)),
        9 => json!({"$unordered": parts(rng)}),
        10 => json!({"$one_of": parts(rng)}),
        11 => json!({"$map": [[name, parts(rng)[0]]]}),
        _ => json!({name: parts(rng)[0]}),
    }
}

#[test]
fn no_response_fits_two_patterns_that_are_called_disjoint() {
    let rng = &mut Rng::with_seed(1);
    let patterns = Vec::from_iter((0..200).map(|_| pattern(any_pattern(rng, 2))));
    let responses = Vec::from_iter(patterns.iter().map(|it| it.example(&mut |_| Json::Null)));
    let fits = |pattern: &Pattern| Vec::from_iter(responses.iter().map(|it| pattern.matches(it)));
    let all = Vec::from_iter(patterns.iter().map(|pattern| (pattern, fits(pattern))));
    let mut disjoint = 0;
    for (left, left_fits) in &all {
        for (right, right_fits) in all.iter().filter(|(right, _)| left.is_disjoint(right)) {
            let both = (0..responses.len()).find(|&index| left_fits[index] && right_fits[index]);
            assert_eq!(both.map(|index| &responses[index]), None, "{left:?} and {right:?}");
            disjoint += 1;
        }
    }
    assert!(disjoint > 20_000, "only {disjoint} pairs were told apart");
}
