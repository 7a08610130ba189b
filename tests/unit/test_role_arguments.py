"""Given to a run with -e, a role's argument takes effect or is refused."""

import pytest
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import extra_vars, variables

USED_BY_A_RUN = {
    *("quiclab_interface", "quiclab_address", "quiclab_pair"),
    *("base_packages", "bootstrap_mirrors", "provision_hold_seconds"),
    *("build_cache_dir", "build_debian_mirrors", "build_checks", "liboqs_releases", "analysis_rules"),
    *("lab_dir", "lab_image_dir", "lab_suite", "lab_pairs", "lab_mirrors", "perf_packages", "perf_keep_data"),
    *("measure_port", "measure_cpus", "measure_before_trial", "measure_after_trial"),
    *("toolchain_environment", "toolchain_conda_channel", "bootstrap_archive", "measure_runner_port"),
    *("tuning_rcvbuf", "tuning_sndbuf", "tuning_governor", "tuning_irq_cpus", "tuning_force"),
    *("quiclab_client_interface", "quiclab_server_interface", "quiclab_forwarding"),
    *("lab_middle", "base_middle_packages", "measure_hardware_timestamps", "firefox_conda_packages"),
}


def test_every_argument_is_used_by_a_run_or_refused():
    passed = {name for name in extra_vars.role_arguments() if not extra_vars.without_effect(name, "pq")}
    recipes = {name for name in passed if name.endswith("_recipe")}
    assert passed - recipes == USED_BY_A_RUN
    assert "build_recipe" not in recipes


@pytest.mark.parametrize(
    ("name", "instead"), [("link_rtt", "rtt"), ("link_profile", "link"), ("liboqs_release", "liboqs")]
)
def test_a_refusal_has_the_name_to_use(name, instead):
    assert f"Give {instead} instead" in extra_vars.without_effect(name, "goodput")
    assert instead in variables.AXES
    assert extra_vars.without_effect(name, "hosts") is None
