"""Takes a bisection of a real repository from its variables to its summary, with generated runs in place of hosts."""

import json
import random
from pathlib import Path
from types import SimpleNamespace

from ansible_collections.quiclab.testbed.plugins.module_utils.model.records import DEFAULT_PAIR
from ansible_collections.quiclab.testbed.plugins.module_utils.model.scenarios.registry import MEASURES
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import bisect
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import call, variables
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs.experiment import Experiment
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import request
from quiclab_analysis.model import codec
from quiclab_analysis.regression import bisection, bisection_summary
from quiclab_analysis.stats.writing import write_tables
from repositories import git
from synthetic import Synthetic, cell
from test_load import load, loaded

TESTBED = call.Testbed("id", True, {DEFAULT_PAIR: ["a", "b"]}, {"a": "b", "b": "a"})
VARIANTS = ("baseline", "candidate")


def called(**given):
    return call.Call("bisect", list(given), SimpleNamespace(extra_vars=given, inventory_variables=list), {})


class Search:
    """`trial(record, number, chance)` bends a trial of the commit with that number, of which 0 is `good`."""

    def __init__(self, place, trial=None, seed=1, commits=6, measure="handshake", subject="Change {}", **given):
        self.trial, self.measure, self.chance = trial, measure, random.Random(seed)
        self.prepare = lambda run, numbers, plan: None
        self.finish = lambda results: None
        self.output, tree = place / "output", place / "tree"
        tree.mkdir()
        git(tree, "init", "--initial-branch=main")
        self.commits = []
        for number in range(commits + 1):
            (tree / "file").write_text(str(number))
            git(tree, "add", "file")
            git(tree, "commit", f"--message={subject.format(number)}")
            self.commits.append(git(tree, "rev-parse", "HEAD"))
        ends = {"good": self.commits[0], "bad": self.commits[-1], "output": str(self.output)}
        self.call = called(sources={"quiche": {"git": str(tree)}}, **ends, **{"reps": "100", **given})

    def begin(self):
        experiment = Experiment("test", MEASURES[self.measure], values={"kem": variables.parse("kem", ["x25519"])})
        return bisect.first(self.call, TESTBED, [request.merge(experiment, self.call.values())])

    def resume(self):
        self.call = called(resume=str(self.output))
        return bisect.resumed(self.call, TESTBED)

    def take(self, step):
        """Measure and judge one step, and return the next."""
        (part,) = step.parts
        plan = part.staging.manifest.read().plan
        numbers = [self.commits.index(plan.sources[variant]["quiche"]["commit"]) for variant in VARIANTS]
        directory = Path(part.output)
        directory.parent.mkdir()
        shape = {"reps": plan.reps, "swept": ["kem", "variant"], "sources": codec.dump(plan.sources)}
        if self.measure == "load":
            run = load(directory, [loaded(variant=variant, arrival="200/s") for variant in VARIANTS], **shape)
        else:
            run = Synthetic(directory, [cell(variant=variant) for variant in VARIANTS], noise=0, **shape)
        for position, number in enumerate(numbers):
            for record in run.of_cell(position):
                self._add_noise(record["client"]["report"])
                if self.trial:
                    self.trial(record, number, self.chance)
        self.prepare(run, numbers, plan)
        results = run.results()
        self.finish(results)
        write_tables(results)
        answer = json.loads(json.dumps(codec.dump(bisection.assess(self.output))))
        return bisect.following(TESTBED, step, {"assessment": answer})

    def _add_noise(self, report):
        factor = self.chance.lognormvariate(0, 0.01)
        for key in ("ttfb_ms", "first_byte_ms", "latency_p50_ms", "latency_p99_ms"):
            if key in report:
                report[key] *= factor

    def end(self, step=None):
        """Go on until there is a verdict, and return that."""
        step = step or self.begin()
        while step.parts:
            step = self.take(step)
        self.said = bisection_summary.write(self.output)
        self.summary = (self.output / "summary.md").read_text()
        return json.loads((self.output / "verdict.json").read_text())
