use clap::ValueEnum;
use quiclab_common::options::{Cc, Flush, Hp, Io, MIN_PAYLOAD, name_of};
use quiclab_common::{Options, Side, Unsupported};
use serde::Serialize;

use crate::{client, for_seeds, pairs, parse};

#[test]
fn each_option_reaches_its_own_field() {
    let changes = [
        ["--address", "::1"],
        ["--size", "8589934592"],
        ["--kem-library", "kem.so"],
        ["--sndbuf", "4096"],
        ["--cc", "bbr"],
        ["--hp", "off"],
    ];
    let options = parse("server", pairs(&changes).as_flattened()).unwrap();
    assert_eq!(options.side, Side::Server);
    assert_eq!(options.server().to_string(), "[::1]:4433");
    assert_eq!(options.size, 8 << 30);
    assert_eq!(
        [
            options.group().unwrap().id,
            options.signature().unwrap().id,
            options.cipher_suites()[0].id
        ],
        [29, 2052, 4865]
    );
    assert_eq!(
        (
            options.group().unwrap().library,
            options.signature().unwrap().library
        ),
        (Some("kem.so".as_ref()), None)
    );
    assert_eq!((options.rcvbuf, options.sndbuf), (None, Some(4096)));
    assert_eq!((options.warmup, options.retry), (true, false));
    assert_eq!(
        (options.io, options.cc, options.hp),
        (Io::Batched, Cc::Bbr, Hp::Off)
    );
}

#[test]
fn the_order_of_options_does_not_matter() {
    for_seeds(100, |rng| {
        let mut shuffled = pairs(&[]);
        rng.shuffle(&mut shuffled);
        assert_eq!(
            parse("client", shuffled.as_flattened()).unwrap(),
            client(&[]).unwrap()
        );
    });
}

#[test]
fn a_bad_value_is_named_and_only_an_unknown_word_is_unsupported() {
    for (name, value, unsupported) in [
        ("--address", "example.test", false),
        ("--port", "0", false),
        ("--port", "65536", false),
        ("--size", "-1", false),
        ("--size", "1GiB", false),
        ("--warmup", "yes", false),
        ("--ca", "", false),
        ("--kem", "", false),
        ("--cc", "", false),
        ("--max-payload", "1199", false),
        ("--max-payload", "65508", false),
        ("--rcvbuf", "0", false),
        ("--sndbuf", "2147483648", false),
        ("--cc", "vegas", true),
        ("--help", "me", true),
        ("--initial", "1200", true),
        ("--colour", "blue", true),
    ] {
        let error = client(&[[name, value]]).unwrap_err();
        assert!(format!("{error:#}").contains(name), "{name}: {error:#}");
        assert_eq!(error.is::<Unsupported>(), unsupported, "{name}");
    }
}

#[test]
fn what_is_unsupported_is_said_in_one_line() {
    let said = |pair| format!("{:#}", client(&[pair]).unwrap_err());
    assert_eq!(said(["--colour", "blue"]), "unknown option --colour");
    assert_eq!(
        said(["--cc", "vegas"]),
        r#"--cc "vegas": must be one of cubic, reno, bbr"#
    );
}

#[test]
fn a_wrong_side_or_a_stray_word_is_a_failure() {
    let valid = pairs(&[]).into_flattened();
    let stray = [&valid[..], &["blue"]].concat();
    for (error, expected) in [
        (Options::parse([""; 0]), "usage: "),
        (Options::parse(&valid), "usage: "),
        (parse("proxy", &valid), "usage: "),
        (parse("client", &stray), r#"expected an option, not "blue""#),
    ] {
        let error = error.unwrap_err();
        assert!(error.to_string().starts_with(expected), "{error}");
        assert!(!error.is::<Unsupported>());
    }
}

#[test]
fn a_value_is_reported_as_its_option_spells_it() {
    fn check<T: ValueEnum + Serialize>() {
        for value in T::value_variants() {
            assert_eq!(serde_json::json!(value), name_of(value.clone()));
        }
    }
    check::<Cc>();
    check::<Flush>();
    check::<Hp>();
    check::<Io>();
}

#[test]
fn a_missing_or_repeated_option_is_named() {
    for index in 0..pairs(&[]).len() {
        let mut given = pairs(&[]);
        let pair @ [name, _] = given.remove(index);
        match parse("client", given.as_flattened()) {
            // A stack over TCP is not given these.
            Ok(_) => assert!(["--retry", "--io", "--hp"].contains(&name)),
            Err(error) => assert_eq!(error.to_string(), format!("{name} is missing")),
        }
        given.extend([pair, pair]);
        let error = parse("client", given.as_flattened()).unwrap_err();
        assert_eq!(error.to_string(), format!("{name} is given twice"));
    }
}

#[test]
fn a_command_line_that_lost_words_is_refused() {
    for_seeds(500, |rng| {
        let mut words = pairs(&[]).into_flattened();
        for _ in 0..rng.usize(1..4) {
            words.remove(rng.usize(..words.len()));
        }
        assert!(parse("client", &words).is_err(), "{words:?}");
    });
}

#[test]
fn padding_reaches_the_size_in_the_fewest_legal_datagrams() {
    for_seeds(1000, |rng| {
        let largest = rng.usize(MIN_PAYLOAD..9000);
        let total = rng.usize(1..=10 * largest);
        let options = client(&[["--initial-size", &total.to_string()]]).unwrap();
        let padding = options.padding(largest).unwrap().unwrap();
        assert!((MIN_PAYLOAD..=largest).contains(&padding.size));
        assert!(padding.datagrams * padding.size >= total);
        assert!((padding.datagrams - 1) * largest < total);
        assert!(padding.size == MIN_PAYLOAD || padding.datagrams * (padding.size - 1) < total);
    });
}

#[test]
fn padding_beyond_the_initial_window_is_unsupported() {
    let options = client(&[["--initial-size", "12001"]]).unwrap();
    assert!(options.padding(1200).unwrap_err().is::<Unsupported>());
}
