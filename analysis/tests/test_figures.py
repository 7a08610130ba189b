"""Figures are laid out so that they can be read."""

from itertools import combinations, pairwise, product

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex, to_rgb
from quiclab_analysis.report import figures
from quiclab_analysis.report.sections import cpu, findings, line_plots
from quiclab_analysis.report.sections.plots import cell_colours, sheets
from synthetic import Synthetic, cell, results_of


@pytest.mark.parametrize("panels", [1, 2, 4])
@pytest.mark.parametrize("span", [15, 190, 2500])
@pytest.mark.parametrize("page", [figures.SCREEN, figures.COLUMN])
def test_the_labels_of_a_log_scale_keep_apart(panels, span, page):
    row = "quic-go to picoquic"
    frame = pd.DataFrame(product(range(panels), [row], [100, 100 * span]), columns=["panel", "row", "value"])
    with figures.style(), figures.boxes(frame, {row: "#000000"}, "Goodput", {}).on(page) as figure:
        figure.draw_without_rendering()
        axes = figure.axes[-1]
        low, high = axes.get_xlim()
        labels = [label for label in axes.get_xticklabels() if low <= label.get_position()[0] <= high]
        boxes = [label.get_window_extent() for label in labels]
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
    panels = {(planned.axes["size"], place["panel"]) for planned, place in sheet.places.items()}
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
    with figures.style(), figures.boxes(frame, dict.fromkeys(rows, "#000000"), "TTFB", {}).on(page) as figure:
        labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert len(set(labels)) == 4
    assert all(label.count("\n") < 4 for label in labels)


def test_a_full_disk_is_named_as_that(tmp_path):
    frame = pd.DataFrame({"panel": 0, "row": "cell", "value": [1 + number**2 % 997 for number in range(2000)]})
    (tmp_path / "full.pdf").symlink_to("/dev/full")
    with figures.style(), pytest.raises(OSError, match="No space left"):
        figures.save(figures.boxes(frame, {"cell": "#000000"}, "Goodput", {}), tmp_path / "full")


def drawn_colours(results):
    """Return each cell's colour in the box plot, in the distributions and on its line, and each line's colour."""
    run, boxes = results.run, {}
    sections = [*findings.sections(results), *line_plots.sections(results)]
    parts = {part.name: part for section in sections for part in section.parts}
    with figures.style():
        with parts["ttfb_ms"].figure.on(figures.SCREEN) as figure:
            rows = [label.get_text() for label in figure.axes[0].get_yticklabels()]
            for axes in figure.axes:
                for row, box in zip(rows, axes.patches, strict=False):
                    boxes[axes.get_title(), row] = to_hex(box.get_facecolor())
        with parts["cdf"].figure.on(figures.SCREEN) as figure:
            curves = legend_colours(figure)
        with parts["over_size"].figure.on(figures.SCREEN) as figure:
            lines = legend_colours(figure)
            dots = [drawn for drawn in figure.axes[0].collections if isinstance(drawn, PathCollection)]
            points = [to_hex(colour) for drawn in dots for colour in drawn.get_facecolors()]
    in_boxes = [boxes[run.stack_label(cell), run.variant(cell)] for cell in run.cells]
    return in_boxes, [curves[run.title(cell)] for cell in run.cells], points, list(lines.values())


def legend_colours(figure):
    (legend,) = figure.legends
    entries = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): to_hex(handle.get_color()) for text, handle in entries}


def least_distance(colours):
    return min(np.linalg.norm(np.subtract(to_rgb(first), to_rgb(second))) for first, second in combinations(colours, 2))


@pytest.mark.parametrize(
    "lines", [[{"kem": "x25519"}, {"kem": "kyber768"}], [{"impl": "quiche"}, {"impl": "lsquic"}]], ids=["kem", "impl"]
)
def test_a_cell_has_a_colour_of_its_own_in_its_box_its_distribution_and_its_line(tmp_path, lines):
    cells = [cell(size=size, **axes) for axes in lines for size in (1, 2, 3)]
    boxes, curves, points, of_lines = drawn_colours(Synthetic(tmp_path, cells).results())
    assert boxes == curves == points
    assert least_distance(curves) > 0.2
    assert least_distance(of_lines) > 0.5


@pytest.mark.parametrize(("stacks", "by_algorithm"), [(["quiche"], True), (["quiche", "lsquic"], False)])
def test_the_algorithms_colours_are_used_where_they_tell_the_curves_apart(tmp_path, stacks, by_algorithm):
    cells = [cell(stack, kem=kem) for stack, kem in product(stacks, ["x25519", "kyber768"])]
    run = Synthetic(tmp_path, cells, reps=1).results().run
    colours = list(cell_colours(run).values())
    assert len(set(colours)) == len(cells)
    assert (colours == [figures.colour(run.algorithm(planned, "kem")) for planned in run.cells]) == by_algorithm


@pytest.mark.parametrize(("least_named", "named"), [(0, ["Large", "Small"]), (0.5, ["Large"])])
def test_a_legend_leaves_out_a_small_part_only_if_asked_to(least_named, named):
    frame = pd.DataFrame([{"panel": "", "row": "cell", "large": 999, "small": 1}])
    parts, shades = {"large": "Large", "small": "Small"}, ["#000000", "#ffffff"]
    drawing = figures.shares(frame, ["cell"], parts, "Share", {}, shades, least_named)
    with figures.style(), drawing.on(figures.SCREEN) as figure:
        assert [text.get_text() for text in figure.legends[0].get_texts()] == named


def test_a_line_through_cells_of_several_colours_leaves_each_point_its_own():
    colours = ["#ff0000", "#0000ff"]
    frame = pd.DataFrame({"line": "a", "x": [1, 2], "y": [1, 2], "low": None, "high": None, "colour": colours})
    with figures.style(), figures.lines(frame, "x", "y", base=0).on(figures.SCREEN) as figure:
        (axes,) = figure.axes
        assert [to_hex(colour) for colour in axes.collections[0].get_facecolors()] == colours
        assert to_hex(axes.lines[0].get_color()) not in colours


def test_the_cpu_figure_of_a_paper_is_mostly_bars_and_names_its_categories_in_words(stored_run):
    section = next(cpu.sections(results_of(stored_run("goodput"))))
    picture = next(part for part in section.parts if part.kind == "picture")
    with figures.style(), picture.figure.on(figures.COLUMN) as figure:
        figure.draw_without_rendering()
        assert sum(axes.get_position().width for axes in figure.axes) > 0.85
        legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert {"packet protection", "packet I/O", "other TLS"} <= set(legend)
    assert not any("_" in name for name in legend)
