use super::algorithms::SIGNATURES_OF_SERVICES;
use super::*;

/// Returns the options of a client of a service, with some more words.
pub fn service_client(words: &str) -> Options {
    client(&format!("--service-path / {words}"))
}

/// Returns the options of a client that asks for one byte, with some more words.
pub fn own_client(words: &str) -> Options {
    client(&format!(
        "--cert c --key k --sig s --signature-id 1 --cipher c --cipher-id 1 --size 1 {words}"
    ))
}

fn client(words: &str) -> Options {
    let usual = "client --address 127.0.0.1 --port 1 --server-name n --ca c --kem k --group-id 1 \
            --warmup false --max-payload 1472 --cc cubic";
    Options::parse(usual.split(' ').chain(words.split_whitespace())).unwrap()
}

#[test]
fn a_service_is_offered_every_suite_unless_one_is_given() {
    let offered = |words| {
        let options = service_client(words);
        let suites = options.cipher_suites();
        suites.iter().map(|suite| suite.id).collect::<Vec<_>>()
    };
    assert_eq!(offered(""), [0x1301, 0x1302, 0x1303]);
    assert_eq!(offered("--cipher aes256 --cipher-id 4866"), [0x1302]);
}

#[test]
fn a_service_is_verified_with_any_signature_and_no_certificate_of_ours() {
    for words in ["", "--cert c --key k --sig s --signature-id 1 --size 9"] {
        let options = service_client(words);
        assert!(options.identity(Side::Server).is_none());
        assert!(options.trust(Side::Client).is_some());
        assert_eq!(
            options.accepted_signatures(Side::Client),
            SIGNATURES_OF_SERVICES
        );
    }
}
