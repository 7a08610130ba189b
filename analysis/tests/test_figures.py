"""Figures are laid out so that they can be read."""

from itertools import pairwise, product

import pandas as pd
import pytest
from quiclab_analysis.report import figures
from quiclab_analysis.report.sections.plots import sheets
from synthetic import Synthetic, cell


@pytest.mark.parametrize("panels", [1, 2, 4])
@pytest.mark.parametrize("span", [15, 190, 2500])
@pytest.mark.parametrize("page", [figures.SCREEN, figures.COLUMN])
def test_the_labels_of_a_log_scale_keep_apart(panels, span, page):
    row = "quic-go to picoquic"
    frame = pd.DataFrame(product(range(panels), [row], [100, 100 * span]), columns=["panel", "row", "value"])
    with figures.style(), figures.boxes(frame, {row: (0, 0, 0)}, "Goodput", {}).on(page) as figure:
        figure.draw_without_rendering()
        axes = figure.axes[-1]
        low, high = axes.get_xlim()
        boxes = [each.get_window_extent() for each in axes.get_xticklabels() if low <= each.get_position()[0] <= high]
        assert axes.get_xscale() == "log"
    assert len(boxes) >= 2
    assert all(left.x1 + 2 < right.x0 for left, right in pairwise(boxes))


def test_a_matrix_has_its_tcp_stack_in_the_panel_of_the_quic_stacks_that_are_like_it(tmp_path):
    stacks = ["quiche", "lsquic", "msquic"]
    cells = [
        cell(client, size=size, rcvbuf=size * 1000, plan={"server": server, "reference": None})
        for size, client, server in product([1, 2], stacks, stacks)
    ]
    cells += [cell("nginx", size=size, rcvbuf=None, plan={"reference": None}) for size in (1, 2)]
    (sheet,) = sheets(Synthetic(tmp_path, cells, reps=1).results(), "ttfb_ms")
    panels = {(each.axes["size"], place["panel"]) for each, place in sheet.places.items()}
    assert len(sheet.places) == 20
    assert len(panels) == 2


def test_a_few_mixed_pairs_are_no_matrix_with_a_figure_for_every_four_algorithms(tmp_path):
    pairs = [("quiche", "lsquic"), ("lsquic", "msquic"), ("msquic", "quiche")]
    cells = [
        cell(client, size=size, plan={"server": server, "reference": None})
        for size, (client, server) in product(range(1, 10), pairs)
    ]
    (sheet,) = sheets(Synthetic(tmp_path, cells, reps=1).results(), "ttfb_ms")
    assert len({place["panel"] for place in sheet.places.values()}) == 3


@pytest.mark.parametrize("page", [figures.SCREEN, figures.COLUMN])
def test_names_that_are_too_long_for_their_rows_still_show_where_they_differ(page):
    rows = [f"service=https://www.test/{'long/' * 80}{end}, rtt={rtt}" for end in "ab" for rtt in ("10ms", "600ms")]
    frame = pd.DataFrame(product([""], rows, [1, 2]), columns=["panel", "row", "value"])
    with figures.style(), figures.boxes(frame, dict.fromkeys(rows, (0, 0, 0)), "TTFB", {}).on(page) as figure:
        labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert len(set(labels)) == 4
    assert all(label.count("\n") < 4 for label in labels)


def test_a_full_disk_is_named_as_that(tmp_path):
    frame = pd.DataFrame({"panel": 0, "row": "cell", "value": [1 + number**2 % 997 for number in range(2000)]})
    (tmp_path / "full.pdf").symlink_to("/dev/full")
    with figures.style(), pytest.raises(OSError, match="No space left"):
        figures.save(figures.boxes(frame, {"cell": (0, 0, 0)}, "Goodput", {}), tmp_path / "full")
