//! HTTPS, against OpenSSL's own server.

use statewalk::run::{self, Launch};
use statewalk::target::Target;
use statewalk::{Model, json};

use crate::{call, contract, response};

#[test]
#[ignore = "needs openssl"]
fn a_server_is_trusted_only_through_its_certificate() {
    let folder = tempfile::tempdir().unwrap();
    let make = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let mut openssl = std::process::Command::new("openssl");
    assert!(
        openssl
            .args(make.split_whitespace())
            .current_dir(&folder)
            .output()
            .unwrap()
            .status
            .success()
    );
    let connect = |trust: &str| {
        let text = format!(
            "[http]\nbase_url = 'https://127.0.0.1:${{PORT}}'\nready = 'GET /'\nstart_timeout = '2s'\n{trust}\n\
             start = ['openssl', 's_server', '-www', '-accept', '127.0.0.1:${{PORT}}', '-key', 'key.pem', '-cert', 'cert.pem']\n\
             operations.Go = 'GET /'"
        );
        let contract = contract("operation Go() {}");
        let target = Target::parse(folder.path().join("t.toml"), &text, contract.signature());
        run::connect(&target.unwrap(), &Launch::default())
    };
    let mut driver = connect("ca_file = 'cert.pem'").unwrap();
    assert_eq!(response(call(&mut driver, "Go", json!({}))).get("status"), Some(&json!(200)));
    let error = connect("").err().unwrap();
    assert!(error.message.contains("invalid peer certificate"), "{error}");
}
