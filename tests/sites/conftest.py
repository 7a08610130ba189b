import json
import threading

import mirror
import pytest
import shell
import testbed
from testbed import CLIENT, SERVER


class Site(testbed.Lab):
    """A lab of its own, whose hosts are named as a user names theirs."""

    def command(self, arguments, **variables):
        hosts = {
            group: {"hosts": {host: {"quiclab_address": f"198.19.0.{number}/24"}}}
            for number, (group, host) in enumerate((("clients", CLIENT), ("servers", SERVER)), 1)
        }
        common = {"ansible_user": "root", "quiclab_interface": "test0", "ansible_ssh_args": f"-F {self.ssh_config}"}
        given = {name: value for name, value in (common | variables).items() if value is not None}
        (path := self.scratch() / "hosts.yml").write_text(json.dumps({**hosts, "all": {"vars": given}}))
        return f"exec {shell.PLAY} -i {path} {arguments}"

    def own(self, arguments, **variables):
        return shell.sh(self.command(arguments, **variables))

    def measure(self, arguments="", **variables):
        output = self.scratch() / "output"
        outcome = self.own(f"run_pq.yml -e reps=2 -e output={output} {arguments}", **variables)
        outcome.output = output
        return outcome


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The site makes its image and does its first run behind a mirror whose security pool answers 404."""
    site, images = Site(tmp_path_factory, f"{testbed.DIRECTORY}-sites"), tmp_path_factory.mktemp("images")
    site.play("playbooks/lab_down.yml").succeeded()
    with mirror.server() as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        site.asked, output = proxy.asked, site.scratch() / "output"
        command = f"{shell.PLAY} run_pq.yml -e kem=kyber768 {site.option} -e lab_image_dir={images} -e output={output}"
        environment = {"http_proxy": f"http://127.0.0.1:{proxy.server_address[1]}"}
        site.first_run = shell.finish(shell.start(command, environment=environment), output)
        proxy.shutdown()
    try:
        yield site
    finally:
        site.play("playbooks/lab_down.yml").succeeded()
