from collections import Counter
from dataclasses import replace

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.model.progress import FURTHER_ROUNDS_SECONDS, CellRounds
from ansible_collections.quiclab.testbed.plugins.module_utils.model.scenarios.registry import MEASURES
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import rounds, variants
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import variables
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs.experiment import Experiment
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import planner
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan.request import merge
from plans import plan


def night(**texts):
    parsed = {name: variables.parse(name, [str(text)]) for name, text in texts.items()}
    request = merge(Experiment("test", MEASURES["handshake"]), parsed)
    return planner.plan(rounds.with_verdict(variants.paired(request, {"baseline": {}, "candidate": {}})))


def test_a_night_has_a_margin_and_a_time_limit_and_a_plain_run_refuses_both():
    assert (night().margin, night().time_limit_s) == (0.1, FURTHER_ROUNDS_SECONDS)
    chosen = night(margin="5 %", time_limit="2min")
    assert (chosen.margin, chosen.time_limit_s, plan().margin) == (0.05, 120, None)
    for name, text in {"margin": "5%", "time_limit": "2min"}.items():
        with pytest.raises(UserError, match=f"^{name}: "):
            plan(**{name: text})


@pytest.mark.parametrize("text", ["0%", "10", "-5%", "ten"])
def test_a_margin_that_is_no_share_is_refused(text):
    with pytest.raises(UserError, match=r"^margin: "):
        night(margin=text)


def test_the_builds_of_a_cell_run_back_to_back_and_either_may_come_first():
    made = night(kem="x25519,kyber768,hqc128", reps=40, seed=1)
    cells = [made.cells[trial.cell] for trial in made.trials]
    pairs = list(zip(cells[::2], cells[1::2], strict=True))
    assert all(first.axes["kem"] == second.axes["kem"] for first, second in pairs)
    assert 40 < sum(first.axes["variant"] == "baseline" for first, _ in pairs) < 80
    assert len({first.axes["kem"] for first, _ in pairs[::3]}) == 3


def test_the_first_batch_gives_each_cell_its_own_rounds_and_counts_only_the_suspects():
    made = night(kem="x25519,kyber768,hqc128", instructions=True)
    wanted = {"kyber768": CellRounds(0, 70, 0.02, False), "hqc128": CellRounds(0, 1, 0.02, True)}
    cells = [replace(wanted[cell.axes["kem"]], cell=cell.id) for cell in made.cells if cell.axes["kem"] in wanted]
    batch = rounds.first_batch(made, cells[::-1])
    assert Counter(batch.cells[trial.cell].axes["kem"] for trial in batch.trials) == {"kyber768": 140, "hqc128": 2}
    assert [batch.cells[cell].axes["kem"] for part in batch.slices for cell in part.counted] == ["hqc128"] * 2
    assert not rounds.first_batch(made, [cell for cell in cells if not cell.counted]).switches.instructions
