//! Values that the system makes up, from responses to later requests.

use std::collections::HashSet;

use super::*;

#[test]
fn a_deleted_id_and_one_never_issued_are_both_sent_to_each_operation() {
    let (suite, _) = generate(&model("todo", &[]), &aiming_at(Goal::Transitions));
    let stale = steps(&suite).filter(|step| step.expect[0].outcome == "not_found");
    let sent: HashSet<_> = stale
        .map(|it| (it.operation.as_str(), it.request.get("id").unwrap().token_label().is_some()))
        .collect();
    assert_eq!(sent.len(), 3 * 2, "{sent:?}");
    let is_old_etag =
        |step: &Step| step.request.get("ifMatch").is_some_and(|it| it.token_label().is_some());
    assert!(suite.iter().any(|it| it.name.starts_with("Complete") && it.steps().last().is_some_and(is_old_etag)));
}

#[test]
fn labels_are_bound_once_and_before_they_are_used() {
    let todo = model("todo", &[]);
    for goal in [Goal::Effects, Goal::Races, Goal::Faults] {
        let (suite, _) = generate(&todo, &aiming_at(goal));
        for scenario in &suite {
            let mut bound = HashSet::new();
            assert!(
                scenario.steps().flat_map(|step| &step.bind).all(|(label, _)| bound.insert(label))
            );
        }
        system::passes(&todo, &suite);
    }
}

#[test]
fn a_token_is_sent_only_after_a_response_has_shown_it() {
    let vault = contract(
        r#"token Key = "none"
           state key: Key? = none
           operation Rotate() { key = Key.fresh() }
           operation Reveal() { let key = key else { respond unset { status: 404 } }; respond ok { key } }
           operation Use(given in Key.all()) { if given != key { respond denied { status: 403 } }; respond ok }"#,
    );
    let (suite, report) = generate(&vault, &Options::default());
    assert_eq!(report.coverage.transitions.covered, report.coverage.transitions.total);
    assert!(steps(&suite).all(|step| step.bind.is_empty() || step.operation == "Reveal"));
    system::passes(&vault, &suite);
}

#[test]
fn a_token_that_an_action_may_expire_is_expected_either_way() {
    let sessions = contract(
        r#"token Session = "none" reusable
           state live: set<Session> = set{}
           operation Login() { let session = Session.fresh(); live.insert(session); respond ok { session } }
           operation Check(session in Session.all()) { respond ok { valid: session in live } }
           action Expire(session in live) { live.remove(session) }
           bound { live.len() <= 2 }"#,
    );
    let (suite, _) = generate(&sessions, &Options::default());
    assert!(steps(&suite).any(|step| step.operation == "Check" && step.expect.len() == 2));
    (0..10).for_each(|turn| {
        system::passes(&sessions, &[&suite[..turn % suite.len()], &suite[..]].concat())
    });
}

#[test]
fn a_token_inside_text_is_bound_by_a_regex() {
    let jobs = contract(
        r#"token Queue = "none"
           token Job = "none"
           state jobs: map<Job, Queue> = map{}
           operation Submit() {
               let (queue, job) = (Queue.fresh(), Job.fresh())
               jobs[job] = queue
               respond accepted { location: text("/v1.0/", queue, "/jobs/", job) }
           }
           operation Has(queue in Queue.all(), job in Job.all()) { respond ok jobs.get(job) == queue }
           bound { jobs.len() <= 2 }"#,
    );
    let (suite, report) = generate(&jobs, &Options::default());
    assert_eq!(report.coverage.transitions.covered, report.coverage.transitions.total);
    let submit = steps(&suite).find(|step| step.operation == "Submit").unwrap();
    let places: Vec<_> = submit.bind.iter().map(|(_, place)| place.as_str()).collect();
    assert_eq!(places, [r"/location~^/v1\.0/(.+)/jobs/.+$", r"/location~^/v1\.0/.+/jobs/(.+)$"]);
    system::passes(&jobs, &suite);
}

#[test]
fn a_delete_that_deletes_nothing_is_caught_among_entries_that_look_alike() {
    let notes = contract(
        r#"token Id = "none"
           state notes: map<Id, int> = map{}
           operation Add(size in 0..2) { let id = Id.fresh(); notes[id] = size; respond ok { id } }
           operation Get(id in Id.all()) { respond ok { size: notes.get(id) } }
           operation Delete(id in Id.all()) { notes.remove(id) }
           bound { notes.len() <= 3 }"#,
    );
    let (suite, _) = generate(&notes, &Options::default());
    let lost_writes = measure(&notes, &suite).faults.unwrap().lost_write;
    assert_eq!(lost_writes.caught, lost_writes.total);
}
