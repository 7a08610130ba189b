import testbed


def test_every_stack_is_compiled_for_this_cpu_or_is_unsupported(tmp_path_factory):
    lab = testbed.Lab(tmp_path_factory)
    try:
        run = lab.run("run_pq.yml -e impl=all -e build=native -e reps=1").succeeded()
    finally:
        lab.stop()
    assert set(run.trials.query("status != 'ok'").client) == {"quic-go", "aioquic"}
    builds = run.manifest["hosts"][testbed.SERVER]["builds"]
    unmarked = {name for name, build in builds.items() if name.endswith("+native") and not build["native_code"]}
    assert unmarked == set()
