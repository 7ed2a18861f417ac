//! Contracts written to mislead the packed rows and the memo, against a plain queue.

use crate::contract;
use crate::plain_queue::agrees;

#[test]
fn layouts_that_change_their_form() {
    for (name, state, step, bound) in [
        ("a list that grows long", "list<int> = []", "x.push(n % 3)", "n < 700"),
        ("a set that grows wide", "set<int> = set{}", "x.insert(n)", "n < 700"),
        ("a sparse map", "map<int, int> = map{}", "x.remove(n - 2); x[n] = n % 2", "n < 400"),
        (
            "a map that stops being full",
            "map<int, int> = map{1: 1}",
            "if n == 5 { x.remove(1) }",
            "n < 9",
        ),
        ("a map that gains a key", "map<int, int> = map{1: 1}", "x[1 - n / 5] = n", "n < 9"),
        (
            "maps in a map",
            "map<int, map<int, int>> = map{}",
            "x[n % 3] = map{n % 5: n % 7}",
            "n < 120",
        ),
        ("a long string", "string = \"\"", "x += \"ab\"", "n < 300"),
    ] {
        let source = format!(
            "contract C\nstate n: int = 0\nstate flag: bool = false\nstate x: {state}\n\
             operation Step() {{ {step}; n += 1 }}\noperation Flip() {{ flag = !flag }}\n\
             operation Size() {{ if x.len() % 2 == 0 {{ respond even }}\n respond odd }}\n\
             invariant Short {{ x.len() < 600 }}\nbound {{ {bound} }}"
        );
        assert!(agrees(&contract(&source), None, 2000, 2, name));
    }
}

/// Each step tests a set's elements in another way, so that the memo hears of only some of them.
#[test]
fn loops_that_read_part_of_a_set() {
    let source = "contract C
        state seen: set<int> = set{}
        state last: int = 0
        operation Add(n in 0..8) { require seen.len() < 3; seen.insert(n) }
        operation Any(n in 0..3) { require seen.any(|x| x % 3 == n && x > last) }
        operation All() { require seen.all(|x| x != last) }
        operation Find() { last = (seen.find(|x| x % 2 == 1) ?? 0) % 3 }
        operation Count() { last = seen.count(|x| x > 5) }
        operation Drop(n in seen.filter(|x| x < 4)) { seen.remove(n) }
        operation Pick() { choose x in seen; require x > 4; seen.remove(x) }
        operation Later() { seen.insert(6); seen.remove(7); last = seen.count(|x| x > 4) % 2; seen.remove(6) }
        operation Fail() { require last == 2 && seen.any(|x| 1 / (x - 7) > 0) }";
    assert!(agrees(&contract(source), None, 1000, 2, source));
}

/// The memo counts the keys of a wide set, unless the step has changed them.
#[test]
fn lengths_of_wide_sets() {
    let source = "contract C
        state seen: set<int> = set{}
        state last: int = 0
        operation Add(n in 0..12) { seen.insert(n) }
        operation Before() { last = seen.len() }
        operation After(n in [0, 11]) { seen.insert(n); last = seen.len() % 3; seen.remove(n) }
        operation Copy() { var copy = seen; copy.remove(3); last = copy.len() }
        operation Either() { either { seen.remove(5) } or { last = seen.len() % 2 } }
        invariant Apart { seen.all(|n| n + last + 8 not in seen) }
        bound { seen.len() <= 3 }";
    assert!(agrees(&contract(source), None, 2000, 2, source));
}

/// The memo notes which steps cannot leave the bound, and must not be misled.
#[test]
fn bounds_that_a_step_reads_in_part() {
    for bound in [
        "a <= 3 && b[0] <= 2 && b[1] <= 2 && m.values().all(|v| v.x <= 1)",
        "a + b[0] + b[1] <= 4 && m.values().all(|v| v.x + v.y <= 2)",
        "total() <= 3 && m.len() <= 1 && m.keys().all(|k| m[k].x <= a)",
        "a <= 2 && b.all(|n| n <= a) && (0 in m implies m[0].x < 1) && (m.get(1) ?? { x: 0, y: 0 }).x < 2",
    ] {
        let source = format!(
            "contract C
            state a: int = 0
            state b: list<int> = [0, 0]
            state m: map<int, {{ x: int, y: int }}> = map{{}}
            fn total() -> int {{ a + b.sum() }}
            operation A(n in [1, -1]) {{ require a + n >= 0; a += n }}
            operation B(i in 0..2) {{ b[i] += 1 }}
            operation Set(i in 0..2) {{ either {{ b[i] = 2 }} or {{ a = 0 }} }}
            operation Put(k in 0..2) {{ m[k] = {{ x: 0, y: k }} }}
            operation Raise(k in m.keys()) {{ m[k].x += 1 }}
            bound {{ {bound} }}"
        );
        assert!(agrees(&contract(&source), None, 2000, 2, bound));
    }
}

/// `check` leaves out responses, but not what fails or happens on the way to one.
#[test]
fn responses_that_fail_or_have_effects() {
    for response in [
        "{ body: { all: m.values(), one: m[1] } }",
        "{ body: m.values().map(|v| 6 / (2 - v)) }",
        "{ body: between(n, 1) }",
        "{ body: unordered(m.keys().map(|k| view(k + 1))) }",
        "{ body: [unused.len(), bump()] }",
        "{ body: m.get(0) ?? bump() }",
        "{ body: guarded() }",
    ] {
        let source = format!(
            "contract C
            state n: int = 0
            state m: map<int, int> = map{{}}
            fn view(k: int) -> int {{ m[k] }}
            fn bump() -> int {{ n = (n + 1) % 4; n }}
            fn guarded() -> int {{ require n != 1; n }}
            operation Put(k in 0..2) {{ m[k] = n; n = (n + 1) % 3 }}
            operation List() {{
                let unused = m.keys().filter(|k| k > 0)
                let risky = [0, 1, 2][n]
                respond ok {response}
            }}"
        );
        assert!(agrees(&contract(&source), None, 2000, 2, response));
    }
}

/// The memo shifts a list without reading it, whatever else the step does before or after.
#[test]
fn lists_that_lose_an_element() {
    for step in [
        "q.remove_at(0)",
        "q.remove_at(1)",
        "q.remove_at(q.len() - 1)",
        "let head = q[0]; q.remove_at(0); last = head.n",
        "let old = q; q.remove_at(0); last = old[1].n",
        "q.remove_at(0); last = q[0].n",
        "q.remove_at(0); require q[1].is_set",
        "q.remove_at(0); q[0].is_set = true",
        "q.remove_at(0); q[0].n = (q[0].n + 1) % 3",
        "q.remove_at(0); q.push({ n: last, is_set: false })",
        "q.remove_at(0); q.remove_at(0)",
        "q.remove_at(0); q = []",
        "for item in q { if item.is_set { q.remove_at(0) }; last = item.n }",
        "q[1].n = 0; q.remove_at(0)",
        "q.push({ n: 1, is_set: true }); q.remove_at(0)",
        "q.remove_at(0); other.remove_at(0)",
        "either { q.remove_at(0) } or { q.remove_at(1) }",
        "either { q.remove_at(0); require false } or { last = q[0].n }",
        "either { last = 0 } or { q.remove_at(0) }",
        "either { q.remove_at(0) } or { last = 0 }",
    ] {
        let source = format!(
            "contract C
            state last: int = 0
            state q: list<{{ n: int, is_set: bool }}> = []
            state other: list<bool> = [true, false]
            operation Put(n in 0..3, is_set in [false, true]) {{
                require q.len() < 3
                q.push({{ n, is_set }})
            }}
            operation Step() {{ {step} }}"
        );
        assert!(agrees(&contract(&source), None, 2000, 2, step));
    }
}

#[test]
fn lists_that_shift_in_other_layouts() {
    let put = "operation Put(n in 0..3) { require q.len() < 4; q.push(n) }";
    let take = "operation Take() { require q.len() > 0; q.remove_at(0) }";
    let across_words = (54..64).map(|bits| {
        format!(
            "state padding: set<int> = (0..{bits}).to_set()
            state q: list<int> = []
            operation Clear() {{ padding.clear() }}
            {put}\n{take}"
        )
    });
    let others = [
        format!("state q: list<int> = []\n{put}\n{take}\nbound {{ q.get(0) != 2 }}"),
        // At first it has no places, though its elements have bits.
        "enum Job { Small, Large }
        state q: list<Job> = []
        operation Pass(job in [Small, Large]) { q.push(job); q.remove_at(0) }
        operation Put(job in [Small, Large]) { require q.len() < 3; q.push(job) }"
            .into(),
        "token Id = 0
        state q: list<{ id: Id, n: int }> = []
        operation Put(n in 0..2) { require q.len() < 4; q.push({ id: Id.fresh(), n }) }
        operation Take(at in 0..q.len()) { q.remove_at(at) }"
            .into(),
        "state q: list<set<int>> = []
        state last: bool = false
        operation Put(s in set{0, 1}.subsets()) { require q.len() < 3; q.push(s) }
        operation Take() { require q.len() > 1; q.remove_at(0); last = 1 in q[0]; q[0].remove(0) }"
            .into(),
        "state m: map<int, list<int>> = map{0: [], 1: []}
        operation Put(k in 0..2, n in 0..2) { require m[k].len() < 3; m[k].push(n) }
        operation Pass(k in 0..2) {
            require m[k].len() > 0 && m[1 - k].len() < 3
            m[1 - k].push(m[k][0])
            m[k].remove_at(0)
        }"
        .into(),
    ];
    for body in across_words.chain(others) {
        assert!(agrees(&contract(&format!("contract C\n{body}")), None, 2000, 2, &body));
    }
}

/// More calls than one gate takes, and than are looked up at once.
#[test]
fn states_with_many_calls() {
    let source = "contract C
        state a: int = 0
        state b: int = 0
        operation Refused(n in 0..70) { require a == n % 9; a = (a + 1) % 9 }
        operation Read(n in 0..70) { if b == n % 5 { respond same }\n respond other }
        operation Varying(n in 0..a * 70) { b = n % 7 }
        operation Again(n in [1, 1, 2]) { require b < 7 - n; b += n }";
    assert!(agrees(&contract(source), None, 100, 1, source));
}
