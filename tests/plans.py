"""Plans a run as -e would."""

from ansible_collections.quiclab.testbed.plugins.module_utils.model.scenarios.registry import MEASURES
from ansible_collections.quiclab.testbed.plugins.plugin_utils import peers
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import variables
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs.experiment import Experiment
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import planner
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan.request import merge


def plan(measure="handshake", classical=False, **texts):
    wanted = Experiment("test", MEASURES[measure])
    parsed = {name: variables.parse(name, [str(text)]) for name, text in texts.items()}
    return planner.plan(merge(wanted, parsed, classical))


def launcher(made, side, builds, certificates):
    """Return what starts one side of a plan's cells on a host without hooks."""
    hooks = {"before": [], "after": []}
    return peers.Launcher(side, "198.19.0.2", builds, certificates, hooks, made.stacks, made.scenario, warmup=True)
