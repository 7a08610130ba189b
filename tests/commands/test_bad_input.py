"""What a user may mistype, through a real shell. None of it may get as far as a host."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from repositories import commit
from shell import PLAY, ROOT, sh

HOST = "quiclab_interface=test0 quiclab_address=198.19.0.1/24 ansible_connection=local"
REFUSED = {
    "-e kem=kyber786": ["kem: unknown value 'kyber786'", "Did you mean 'kyber768'?"],
    "-e kme=kyber768": ["kme: this playbook has no such variable", "Did you mean 'kem'?"],
    "-e reps=0": ["reps: '0' is not a whole number from 1"],
    "-e reps=ten": ["reps: 'ten' is not a whole number"],
    "-e link_rtt=200ms": ["link_rtt: this is for the role on its own. Give rtt instead."],
    "-e output=earlier": ["output: ", "already holds a run"],
    "-i invetory.yml": ["-i: there is no inventory"],
    "-i two_pairs.ini --forks 1": ["--forks: 2 pairs measure at the same time", "Add --forks 4"],
    "-i no_server.ini": ["servers: the inventory has no host in this group"],
    "-e 'kem=P-384 + Kyber768'": ["kem: '+ Kyber768' belongs to no variable", """-e 'kem="P-384 + Kyber768"'"""],
    "-e kem=all -e sig=all -e cipher=all -e impl=all": ["the limit is 10000"],
    "-e kem=all -e reps=999999": ["reps: ", "the limit is 1000000"],
    "-e 'kem=$(touch${IFS}pwned)'": ["kem: unknown value '$(touch${IFS}pwned)'"],
    """-e '{"kem": "{{ lookup(\\"pipe\\", \\"touch pwned\\") }}"}'""": ["kem: unknown value"],
}
ACCEPTED = {
    "-e kem=Kyber-768": ["x25519", "kyber768"],
    "-e kem=kyber768,X25519": ["x25519", "kyber768"],
    """-e 'kem="P-384 + Kyber768"'""": ["x25519", "p384_kyber768"],
    """-e '{"kem": ["bikel1", "HQC-128"], "reps": 3}'""": ["x25519", "bikel1", "hqc128"],
}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    directory = tmp_path_factory.mktemp("work")
    (directory / "earlier").mkdir()
    (directory / "earlier" / "manifest.json").write_text("mine")
    (directory / "no_server.ini").write_text(f"[clients]\nalpha {HOST}\n")
    (directory / "two_pairs.ini").write_text(
        "".join(
            f"[{group}]\n{group}{pair} {HOST.replace('.1/', f'.{end}/')} quiclab_pair={pair}\n"
            for end, group in ((1, "clients"), (2, "servers"))
            for pair in (1, 2)
        )
    )
    return directory


@pytest.fixture(scope="module")
def outcomes(work):
    lines = {**{line: line for line in REFUSED}, **{line: f"{line} -e dry_run=true" for line in ACCEPTED}}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        done = pool.map(lambda line: sh(f"{PLAY} {ROOT}/run_pq.yml {line} -e lab_dir={work}/lab", work), lines.values())
        return dict(zip(lines, done, strict=True))


@pytest.mark.parametrize("arguments", REFUSED)
def test_bad_input_gets_one_message_with_the_way_out(outcomes, arguments):
    refused = outcomes[arguments].failed(*REFUSED[arguments])
    assert refused.text.count("Error: ") == 1
    assert "Hosts: " not in refused.text


@pytest.mark.parametrize("arguments", ACCEPTED)
def test_a_dry_run_shows_the_cells_the_builds_and_the_time(outcomes, arguments):
    text = outcomes[arguments].succeeded().text
    assert [line.split()[2] for line in text.splitlines() if line.startswith("quiche ")] == ACCEPTED[arguments]
    assert "liboqs-0.8.0" in text
    assert "Estimated time: " in text


def test_none_of_it_made_or_changed_a_file(outcomes, work):
    assert sorted(path.name for path in work.rglob("*")) == [
        "earlier",
        "manifest.json",
        "no_server.ini",
        "two_pairs.ini",
    ]
    assert (work / "earlier" / "manifest.json").read_text() == "mine"
    assert [*ROOT.glob("pwned"), *ROOT.glob("playbooks/**/pwned")] == []


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("-e good=HEAD~1 -e bad=mian", "has no branch, tag or commit 'mian'"),
        ("-e good=HEAD~1 -e bad=main -e component=quiche", "component: name the one to bisect"),
        ("-e good=HEAD~1 -e bad=main -e output=.", "is not empty"),
    ],
)
def test_a_bisection_that_cannot_begin_says_why(tmp_path, arguments, phrase):
    (tmp_path / "sources.yml").write_text("liboqs: {git: .}")
    for _ in range(2):
        commit(tmp_path)
    command = f"{PLAY} {ROOT}/playbooks/bisect.yml -e sources=sources.yml {arguments} -e lab_dir={tmp_path}/lab"
    sh(command, tmp_path, {"XDG_CACHE_HOME": str(tmp_path / "cache")}).failed(phrase)
    assert not (tmp_path / "lab").exists()


def test_check_mode_does_not_start_the_analysis(tmp_path):
    sh(f"{PLAY} {ROOT}/playbooks/analyze.yml --check -e run={tmp_path}", tmp_path).failed("Leave --check out.")
