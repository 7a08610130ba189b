from shell import PLAY, sh


def test_a_mistaken_lab_dir_loses_nothing(tmp_path):
    (tmp_path / "log").mkdir()
    (tmp_path / "log/messages").write_text("mine")
    sh(f"{PLAY} playbooks/lab_down.yml -e lab_dir={tmp_path}").failed("is not a lab's directory", f"{tmp_path}/log")
    assert (tmp_path / "log/messages").read_text() == "mine"
