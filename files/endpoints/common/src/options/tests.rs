use super::algorithms::SIGNATURES_OF_SERVICES;
use super::*;
use crate::report::Unsupported;

const USUAL: &str = "client --address 127.0.0.1 --port 1 --server-name n --ca c --kem k \
    --group-id 1 --warmup false --max-payload 1472 --cc cubic";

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
    Options::parse(USUAL.split(' ').chain(words.split_whitespace())).unwrap()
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
fn several_groups_are_offered_only_to_a_service_and_with_no_other_group() {
    let parse = |words: &str| {
        let usual = USUAL.replace("--kem k --group-id 1", words);
        Options::parse(usual.split_whitespace())
    };
    let ids = |groups: Vec<Algorithm<'_>>| Vec::from_iter(groups.iter().map(|group| group.id));
    for (kem, groups, shares) in [
        ("any", [0x11ec, 29, 23, 24], [0x11ec, 29]),
        ("any_classical_first", [29, 23, 24, 0x11ec], [29, 0x11ec]),
    ] {
        let options = parse(&format!("--service-path / --kem {kem}")).unwrap();
        assert_eq!(ids(options.groups(Side::Client)), groups);
        assert_eq!(ids(options.key_shares()), shares);
    }
    for words in [
        "--service-path / --group-id 29",
        "--service-path / --key-share x25519 --key-share-id 29",
        "--cert c --key k --sig s --signature-id 1 --cipher c --cipher-id 1 --size 1",
    ] {
        let refusal = parse(&format!("--kem any {words}")).unwrap_err();
        assert!(refusal.is::<Unsupported>(), "{words}: {refusal}");
    }
    let missing = parse("--service-path / --kem x25519").unwrap_err();
    assert_eq!(missing.to_string(), "--group-id is missing");
}

#[test]
fn every_object_has_a_stream_and_a_load_has_no_objects() {
    assert!(own_client("--objects 100").most_streams() >= 100);
    for words in [
        "--objects 0",
        "--objects 101",
        "--objects 2 --workload requests --duration-ms 1",
    ] {
        let line = format!("{USUAL} --service-path / {words}");
        let refusal = Options::parse(line.split_whitespace()).unwrap_err();
        assert!(refusal.to_string().contains("--objects"), "{refusal}");
    }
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
