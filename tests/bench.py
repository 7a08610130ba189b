"""Runs endpoints on a host's loopback interface, without the runner."""

import json

import yaml
from shell import ROOT
from testbed import CLIENT

CATALOGUE = yaml.safe_load((ROOT / "files" / "algorithms.yml").read_text())
_ENTRIES = {kind: {entry["name"]: entry for entry in CATALOGUE[kind]} for kind in ("kem", "sig")}


class Bench:
    def __init__(self, lab, run):
        self.lab, builds = lab, run.manifest["hosts"][CLIENT]["builds"]
        self.prefix = {name: f"/opt/quiclab/builds/{name}-{build['key']}" for name, build in builds.items()}
        self.certs = f"/opt/quiclab/certs/{builds['certgen']['key']}"

    def _algorithm(self, stack, kind, name):
        entry = _ENTRIES[kind][name]
        words = f"--{kind} {name} --{'group' if kind == 'kem' else 'signature'}-id {entry['code_point']}"
        if entry["provider"] == "builtin" or (stack == "openssl" and entry["family"] in ("mlkem", "mldsa", "slhdsa")):
            return words
        build = f"liboqs-{entry['releases'][0]}" if entry["provider"] == "liboqs" else "slhdsa"
        return f"{words} --{kind}-library {self.prefix[build]}/lib/libquiclab_oqs.so"

    def endpoint(self, stack, side, certs, kem="x25519mlkem768", sig="mldsa65", cert=None):
        return (
            f"{self.prefix[f'{stack}_tcp']}/bin/endpoint {side} --address 127.0.0.1 --port 23999 --size 1 --cc cubic "
            f"--server-name quiclab.test --ca {certs}/ca.pem --cert {cert or f'{certs}/cert.pem'} "
            f"--key {certs}/key.pem {self._algorithm(stack, 'kem', kem)} {self._algorithm(stack, 'sig', sig)} "
            "--cipher aes128 --cipher-id 4865 --warmup false --max-payload 1200"
        )

    def exchange(self, server, client):
        """Run two commands and return their output. Both keep their standard input, and the client gets a request."""
        return self.lab.ssh(
            CLIENT,
            f"""cd $(mktemp -d); printf q >1; mkfifo s c; exec 8<>s 9<>c
            timeout 60 {server} <s >server 2>&1 8>&- 9>&- & pid=$!
            until ss -Hltn sport 23999 | grep -q . || ! kill -0 $pid; do sleep 0.02; done
            printf 'GET /1 HTTP/1.1\\r\\n\\r\\n' >&9
            timeout 60 {client} <c >client 2>&1 8>&- 9>&- & pid=$!
            until grep -q '^HTTP/1.1 200' client || ! kill -0 $pid 2>/dev/null; do sleep 0.02; done
            kill $pid 2>/dev/null; exec 8>&-; wait; cat client server""",
        )

    def check_with(self, openssl, stack, kem, sig, their_sig):
        """Check the stack's client against `openssl s_server`, and its server against `openssl s_client`."""
        certs, both = f"{self.certs}/{sig}", f"-groups {kem} -sigalgs {their_sig}"
        theirs = f"{openssl} s_server {both} -accept 127.0.0.1:23999 -naccept 1 -WWW"
        theirs += f" -cert {certs}/cert.pem -key {certs}/key.pem"
        (result,) = results(self.exchange(theirs, self.endpoint(stack, "client", certs, kem, sig)))
        assert result.get("group_id") == _ENTRIES["kem"][kem]["code_point"], result
        assert result["signature_id"] == _ENTRIES["sig"][sig]["code_point"]
        assert result["certificate_verified"] is result["payload_verified"] is True

        theirs = f"{openssl} s_client {both} -brief -connect 127.0.0.1:23999 -CAfile {certs}/ca.pem"
        said = self.exchange(self.endpoint(stack, "server", certs, kem, sig), theirs).lower()
        for phrase in (f"group: {kem}", f"signature type: {their_sig}", "verification: ok", "http/1.1 200 ok"):
            assert phrase in said


def results(said):
    return [json.loads(line[line.index("{") :]) for line in said.splitlines() if '"event":"result"' in line]
