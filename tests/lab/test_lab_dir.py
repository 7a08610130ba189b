from shell import PLAY, ROOT, sh


def test_a_mistaken_lab_dir_loses_nothing(tmp_path):
    (tmp_path / "log").mkdir()
    (tmp_path / "log/messages").write_text("mine")
    sh(f"{PLAY} playbooks/lab_down.yml -e lab_dir={tmp_path}").failed("is not a lab's directory", f"{tmp_path}/log")
    assert (tmp_path / "log/messages").read_text() == "mine"


def test_a_labs_disks_are_not_started_with_another_release(tmp_path):
    (tmp_path / "lab-init").write_bytes((ROOT / "roles/lab/files/lab-init").read_bytes())
    (tmp_path / "lab-client").mkdir()
    (tmp_path / "lab-client/suite").write_text("trixie")
    refused = sh(f"{PLAY} playbooks/restore.yml -e lab_dir={tmp_path}")
    refused.failed("has Debian trixie, and not bullseye", "-e lab_suite=trixie")
    assert not (tmp_path / "pid").exists()
