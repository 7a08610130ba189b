"""What is cut off or overlaps in a figure or a page."""

import json
import re
import subprocess
from itertools import combinations

from matplotlib.text import Text

_FRAMES = """<iframe src="{page}" width=1280></iframe><iframe src="{page}" width=400></iframe><pre></pre><script>
const frames = [...document.querySelectorAll("iframe")];
onload = () => document.querySelector("pre").textContent = JSON.stringify(frames.flatMap(frame => {{
  const page = frame.contentDocument, width = page.documentElement.clientWidth;
  const wrong = (what, selector, is) => [...page.querySelectorAll(selector)].filter(is)
    .map(each => `${{what}} at ${{frame.width}} px: ${{each.parentNode.textContent?.trim().slice(0, 60)}}`);
  return [
    ...wrong("too wide", "html, .table, pre", each => each.scrollWidth > each.clientWidth + 1),
    ...wrong("cut off", "img, svg", each => each.getBoundingClientRect().right > width + 1),
    ...wrong("no image", "img", each => !each.naturalWidth),
    ...wrong("empty", "section", each => each.children.length < 2),
    ...wrong("no rows", "tbody", each => !each.children.length),
    ...(page.querySelector("section") ? [] : ["no section"]),
  ];
}}));
</script>"""


def faults_of_page(page):
    frames = page.with_name("frames.html")
    frames.write_text(_FRAMES.format(page=page.name))
    options = ["--headless", "--no-sandbox", "--allow-file-access-from-files", "--disable-background-networking"]
    command = ["chromium", *options, f"--user-data-dir={page.with_name('browser')}", "--dump-dom", frames.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    return json.loads(re.search("<pre>(.*?)</pre>", shown)[1])


def _unseen(figure):
    """The labels of ticks beyond an axis's ends."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        low, high = sorted(axis.get_view_interval())
        placed = len(axis.get_majorticklocs())
        for place, tick in enumerate(axis.majorTicks):
            if place >= placed or not low <= tick.get_loc() <= high:
                yield from (tick.label1, tick.label2)


def faults_of_figure(figure):
    figure.draw_without_rendering()
    unseen = set(_unseen(figure))
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text() and text not in unseen]
    boxes = {text: text.get_window_extent().padded(-1) for text in texts}
    faults = [
        f"cut off: {text.get_text()}" for text, box in boxes.items() if figure.bbox.count_contains(box.corners()) < 4
    ]
    faults += [
        f"{a.get_text()} overlaps {b.get_text()}" for a, b in combinations(boxes, 2) if boxes[a].overlaps(boxes[b])
    ]
    return faults + [f"empty: {axes.get_title()}" for axes in figure.axes if not axes.has_data() and not axes.texts]
