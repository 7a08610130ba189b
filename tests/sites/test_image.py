import shell
import testbed


def test_labs_that_start_at_the_same_moment_share_one_image(tmp_path_factory, tmp_path):
    labs = [testbed.Lab(tmp_path_factory, f"{testbed.DIRECTORY}-{name}") for name in ("early", "late")]
    try:
        starting = [
            shell.start(f"exec {shell.PLAY} playbooks/restore.yml {lab.option} -e lab_image_dir={tmp_path}")
            for lab in labs
        ]
        for outcome in [shell.finish(process) for process in starting]:
            assert "Building a Debian" in outcome.succeeded().text
        assert sum(path.is_dir() for path in tmp_path.iterdir()) == 1
    finally:
        for lab in labs:
            lab.play("playbooks/lab_down.yml").succeeded()
