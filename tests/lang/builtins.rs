//! Every operator and built-in method, as an expression and the JSON of its value.

use statewalk::Model;

use crate::{contract, start};

/// Each line is `expression => JSON`, or `expression => !message` for an evaluation error.
fn evaluate(lines: &str) {
    let contract = contract(
        r#"enum E { B(int, string), A = "a", C(int) }
        enum Plain { X = "x", Y }
        state list: list<int> = [3, 1, 2]
        state numbers: set<int> = set{3, 1, 2}
        state table: map<string, int> = map{"b": 2, "a": 1}
        state prices: list<decimal> = [1.50, 2]
        state empty: list<decimal> = []
        state nothing: int? = none"#,
    );
    let state = start(&contract);
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (source, expected) = line.rsplit_once(" => ").unwrap();
        let expression = contract.expression(source).unwrap_or_else(|error| panic!("{error}"));
        let found =
            expression(&state).map_or_else(|f| format!("!{}", f.message), |v| v.to_string());
        assert_eq!(found, expected, "{source}");
    }
}

#[test]
fn literals_have_their_json() {
    evaluate(
        r#"1_000 => 1000
        -9223372036854775808 => -9223372036854775808
        012.50 => 12.5
        0.1234567890123456789012345678 => 0.1234567890123456789012345678
        "a\n\u00e9\ud83d\ude00" => "a\né😀"
        [none, 1] => [null,1]
        [1, 2.5] => [1,2.5]
        set{2, 1, 2} => [1,2]
        map{2: "b", 1: "a", 2: "c"} => {"1":"a","2":"c"}
        map{X: 1, Y: 2} => {"Y":2,"x":1}
        map{(1, true): 2} => [[[1,true],2]]
        { b: 1, "a-b": (1, "x"), list } => {"a-b":[1,"x"],"b":1,"list":[3,1,2]}
        { ..{ a: 1, b: 2 }, a: 3 } => {"a":3,"b":2}
        [A, B(1, "x"), E.C(2)] => ["a",{"B":[1,"x"]},{"C":2}]
        (0..3, 1..=2, 2..1) => [[0,1,2],[1,2],[]]"#,
    );
}

#[test]
fn every_type_is_ordered() {
    evaluate(
        r#"[true, false].sorted() => [false,true]
        [10.5, 9, -1].sorted() => [-1,9,10.5]
        ["é", "z", "Z", "", "😀", "\uffff"].sorted().map(|s| s.base64()) => ["","Wg==","eg==","w6k=","77+/","8J+YgA=="]
        [-5, none].sorted() => [null,-5]
        [[2], [1, 5], [1], []].sorted() => [[],[1],[1,5],[2]]
        [set{2}, set{5, 1}].sorted() => [[1,5],[2]]
        map{1: 9} < map{2: 0} && map{1: 0} < map{1: 1} => true
        { z: 0, a: 2 } > { z: 9, a: 1 } => true
        [C(0), A, B(2, ""), B(1, "z")].sorted() => [{"B":[1,"z"]},{"B":[2,""]},"a",{"C":0}]"#,
    );
}

#[test]
fn operators() {
    evaluate(
        r#"1 + 2 * 3 - -4 => 11
        (-7 / 2, -7 % 2, 7 % -2) => [-3,-1,1]
        (0.1 + 0.2, 1 / 8.0, 5.5 % 2, -prices[0] * 2) => [0.3,0.125,1.5,-3]
        1.50 == 1.5 && 0 < prices[0] && prices[1] == 2 => true
        -9223372036854775808 / -1 => !overflow in -9223372036854775808 / -1
        79228162514264337593543950335.0 * 2 => !overflow in 79228162514264337593543950335 * 2
        1.5 / 0 => !division by zero in 1.5 / 0
        ("a" + "b", list + [4]) => ["ab",[3,1,2,4]]
        (1 < 2, 2 <= 2, 1 > 2, 1 >= 2, 1 != 1) => [true,true,false,false,false]
        false implies false implies false => true
        true || false && false => true
        (false && list[9] > 0, true || list[9] > 0, false implies list[9] > 0) => [false,true,true]
        nothing ?? list.get(9) ?? 1 + 1 => 2
        nothing ?? 3 == 3 => true
        (1 == list.get(1), nothing < 0, none == nothing) => [true,true,true]
        (2 in list, 5 not in numbers, "a" in table, "ell" in "hello") => [true,true,true,true]
        (list.get(0) in numbers, nothing in list, 1 in [none, 1], 2 in prices) => [true,false,true,true]
        (3 in 0..3, 3 in 0..=3, -1 in 0..3, nothing in 0..3) => [false,true,false,false]
        ("b" in table.keys(), 2 in table.values(), ("a", 2) in table.entries()) => [true,true,false]"#,
    );
}

#[test]
fn methods_of_lists_and_sets() {
    evaluate(
        r#"(list.len(), numbers.len(), table.len(), "né😀".len()) => [3,3,2,3]
        (empty.is_empty(), numbers.is_empty(), table.is_empty(), "".is_empty()) => [true,false,false,true]
        (list.all(|x| x > 1), numbers.all(|x| x > 0), empty.all(|_| false)) => [false,true,true]
        (list.any(|x| x > 3), numbers.any(|x| x > 2)) => [false,true]
        list.count(|x| x != 1) => 2
        (list.find(|x| x > 1), numbers.find(|x| x > 1), list.find(|x| x > 3)) => [3,2,null]
        (list.filter(|x| x > 1), numbers.filter(|x| x > 1) == set{2, 3}) => [[3,2],true]
        numbers.map(|x| x % 2) => [1,0,1]
        list.flat_map(|x| 1..x) => [1,2,1]
        (list.sum(), prices.sum(), empty.sum() + 0.5) => [6,3.5,0.5]
        [9223372036854775807, 1].sum() => !overflow in 9223372036854775807 + 1
        (list.min(), numbers.max(), empty.min()) => [1,3,null]
        (list.sorted(), list.sorted_by(|x| x % 2)) => [[1,2,3],[2,3,1]]
        (numbers.to_list()[0], (list + list).to_set()) => [1,[1,2,3]]
        list.to_map(|x| x * 2) => {"1":2,"2":4,"3":6}
        [(1, "a"), (1, "b")].to_map() => {"1":"b"}
        list.fold(0, |sum, x| sum * 10 + x) => 312
        prices.fold(0, |sum, x| sum + x) => 3.5
        list.fold([], |seen, x| [x] + seen) => [2,1,3]
        (list.get(2), list.get(3), list.get(-1), list.first(), list.last(), empty.last()) => [2,null,null,3,2,null]
        (list.index_of(2), list.index_of(9)) => [2,null]
        (list.take(2), list.take(9), list.skip(2), list.skip(9)) => [[3,1],[3,1,2],[2],[]]
        list.take(-1) => !the count is negative: -1
        list.reversed() => [2,1,3]
        ["a", "b"].join(", ") => "a, b"
        numbers.union(set{0, 1}) => [0,1,2,3]
        (numbers.intersection(set{0, 1}), numbers.difference(set{0, 1})) => [[1],[2,3]]
        (set{}.is_subset(numbers), set{0, 1}.is_subset(numbers)) => [true,false]
        set{1, 2}.subsets() => [[],[1],[1,2],[2]]"#,
    );
}

#[test]
fn methods_of_maps_strings_optionals_and_numbers() {
    evaluate(
        r#"(table.get("a"), table.get("z"), table["b"]) => [1,null,2]
        (table.keys() == set{"a", "b"}, table.values(), table.entries()) => [true,[1,2],[["a",1],["b",2]]]
        ("abc".starts_with("ab"), "abc".starts_with("c"), "abc".ends_with("c")) => [true,false,true]
        ("a,,b".split(","), "".split(","), "né".split("")) => [["a","","b"],[""],["n","é"]]
        (" a b\n".trim(), "Éa".lower(), "Éa".upper()) => ["a b","éa","ÉA"]
        ("-12".to_int(), "1.5".to_int(), "".to_int()) => [-12,null,null]
        "user:pass".base64() => "dXNlcjpwYXNz"
        list.first().unwrap() => 3
        ((-3).abs(), (-1.5).abs(), 3.abs(), -3.abs()) => [3,1.5,3,-3]
        (-9223372036854775808).abs() => !overflow in 0 - -9223372036854775808
        (1.min(2), 1.max(2), 1.max(prices[0]), prices[0].min(1)) => [1,2,1.5,1]
        (7.to_string(), 1.50.to_string(), (0.5 * 20).to_string()) => ["7","1.5","10"]
        (7.to_fixed(2), 1.005.to_fixed(2), 2.5.to_fixed(0), (-0.001).to_fixed(1)) => ["7.00","1.00","2","0.0"]
        1234567890.5.to_fixed(28).len() => 39
        1.to_fixed(29) => !places must be from 0 to 28, not 29
        list[0].to_decimal() / 2 => 1.5
        (2.5.round(0), 3.5.round(0), (-0.125).round(2), 7.round(1)) => [2,4,-0.12,7]"#,
    );
}
