//! The tests of the shared crate, in one program so that they link once.

mod options;
mod payload;
mod timing;
mod udp;

use anyhow::Result;
use fastrand::Rng;
use quiclab_common::Options;

const VALID: &str = "--address 127.0.0.1 --port 4433 --server-name server.test --ca ca.pem \
    --cert cert.pem --key key.pem --kem x25519 --group-id 29 --sig rsa2048 --signature-id 2052 \
    --cipher aes128 --cipher-id 4865 --size 1 --warmup true --retry false --max-payload 1472 \
    --io batched --cc cubic --hp default";

/// Returns the options of a valid command line, with some changed or added.
fn pairs<'a>(changes: &[[&'a str; 2]]) -> Vec<[&'a str; 2]> {
    let words: Vec<_> = VALID.split(' ').collect();
    let mut pairs = words.as_chunks().0.to_vec();
    pairs.retain(|[name, _]| changes.iter().all(|[changed, _]| changed != name));
    [&pairs, changes].concat()
}

fn parse(side: &str, words: &[&str]) -> Result<Options> {
    let words = [side].into_iter().chain(words.iter().copied());
    Options::parse(words)
}

fn client(changes: &[[&str; 2]]) -> Result<Options> {
    parse("client", pairs(changes).as_flattened())
}

/// Tries a property on the same random cases in every run. A failure's output ends with its seed.
fn for_seeds(count: u64, property: impl Fn(&mut Rng)) {
    for seed in 0..count {
        println!("seed {seed}");
        property(&mut Rng::with_seed(seed));
    }
}
