"""The lab tells its directory from a user's, and leaves the mode of the image's alone. No lab is started."""

import json

from shell import PLAY, ROOT, sh

DIRECTORIES = {
    "a,b": ({"lab-init": (ROOT / "roles/lab/files/lab-init").read_text(), "log": ""}, True),
    "another-script": ({"lab-init": "#!/bin/sh", "log": ""}, False),
    "folder-for-a-host": ({"lab-server/.notes": ""}, False),
    "file-for-a-host": ({"lab-client": ""}, False),
    "other-names": ({"notes": ""}, True),
}


def test_only_a_labs_own_directory_is_taken(tmp_path):
    tasks = []
    for directory, (files, _) in DIRECTORIES.items():
        for name, content in files.items():
            (tmp_path / directory / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / directory / name).write_text(content)
        check = {"import_role": {"name": "quiclab.testbed.lab", "tasks_from": "own"}}
        keep = {"set_fact": {"refusals": "{{ refusals + [ansible_failed_result.msg] }}"}}
        tasks.append({"block": [check], "rescue": [keep], "vars": {"lab_dir": str(tmp_path / directory)}})
    tasks.append({"copy": {"content": "{{ refusals | to_json }}", "dest": str(tmp_path / "refusals")}})
    play = {"hosts": "localhost", "gather_facts": False, "vars": {"refusals": []}, "tasks": tasks}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    sh(f"{PLAY} {tmp_path}/play.yml").succeeded()
    refused = [message.partition(" is not a lab's")[0] for message in json.loads((tmp_path / "refusals").read_text())]
    assert refused == [f"lab_dir: {tmp_path / name}" for name, (_, is_taken) in DIRECTORIES.items() if not is_taken]


def test_the_image_is_closed_and_a_users_directory_keeps_its_mode(tmp_path):
    # This script stands in for `unshare mmdebstrap`, whose last argument is the tree to make.
    (tmp_path / "unshare").write_text('#!/bin/bash\nmkdir -m 755 "${@: -1}"\n')
    (tmp_path / "unshare").chmod(0o755)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine").chmod(0o755)
    for name, mode in {"mine": 0o755, "new": 0o700}.items():
        image = tmp_path / name / "image"
        sh(f"PATH={tmp_path}:$PATH bash {ROOT}/roles/lab/files/make-image {image} tini bullseye").succeeded()
        assert [path.stat().st_mode & 0o777 for path in (image.parent, image)] == [mode, 0o700]
        assert {path.name for path in image.parent.iterdir()} == {"image", "image.lock"}
