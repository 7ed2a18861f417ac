//! Porcupine's recorded histories, which are kept beside the project.

use std::path::Path;

use statewalk::oracle::verify_file;
use statewalk::{Json, Limits, Verdict};

#[test]
#[ignore = "needs ../shared/histories"]
fn recorded_histories_get_their_known_verdicts() {
    let folder = Path::new("../shared/histories");
    let known = std::fs::read_to_string(folder.join("linearizable.json")).unwrap();
    let known = Json::parse(&known).unwrap();
    let known = known.as_object().unwrap();
    assert_eq!(known.len(), 87);
    for (file, is_linearizable) in known {
        let model = crate::bundled(file.split_once('/').unwrap().0);
        let judged = verify_file(&model, folder.join(file), &Limits::default()).unwrap();
        let expected =
            if *is_linearizable == Json::Bool(true) { Verdict::Holds } else { Verdict::Violated };
        assert_eq!(judged[0].verdict(), expected, "{file}");
    }
}
