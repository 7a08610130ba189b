"""Stores a plan as a run whose trials were all ok, for tests of what the analysis makes of real plans."""

import json

from ansible_collections.quiclab.testbed.plugins.module_utils.model import formats
from ansible_collections.quiclab.testbed.plugins.module_utils.model.records import Host, Manifest
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import experiment, variables
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs.algorithms import catalogue
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan.request import merge
from quiclab_analysis.evidence.run import Run
from quiclab_analysis.stats.results import Results
from quiclab_analysis.stats.writing import write_tables


def request_of(file, content, classical=False, **texts):
    """Write an experiment's file, and read it with these -e variables."""
    file.write_text(json.dumps({"measure": "handshake", "reps": 2, **content}))
    given = {name: variables.parse(name, [str(text)]) for name, text in texts.items()}
    return merge(experiment.load(file)[0], given, classical)


def stored(directory, plan, created="2027-01-15T08:00:00Z"):
    algorithms = {kind: catalogue(kind) for kind in ("kem", "sig", "cipher")}
    hosts = {side: Host(side, effective=[]) for side in ("client", "server")}
    manifest = Manifest("0.1.0", directory.name, created, None, True, plan, algorithms, hosts)
    directory.mkdir(parents=True)
    (directory / "manifest.json").write_text(json.dumps(formats.encode(manifest)))
    return Run.load(directory)


def measured(directory, plan):
    """Return the results of a run with its tables. A cell's time is its number plus 10."""
    run, rows = stored(directory, plan), []
    for number, trial in enumerate(run.plan.trials):
        cell = run.plan.cells[trial.cell]
        if cell.is_inquiry:
            continue
        row = {**cell.columns, "client": cell.client, "server": cell.server, "pair": "default", "block": cell.block}
        row |= {"trial": number, "cell": cell.id, "rep": trial.rep, "pass": trial.pass_number}
        if cell.unsupported:
            rows.append(row | {"status": "unsupported", "reason": cell.unsupported})
        else:
            rows.append(row | {"status": "ok", **dict.fromkeys(["ttfb_ms", run.planned_metric], cell.id + 10.0)})
    results = Results(run, rows)
    write_tables(results)
    return results
