import os
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from lxml import etree, html
from support.tools import require

import driveline_fmu
from driveline_fmu.fmi.export.svg_plot import svg_plot
from driveline_fmu.report import (
    BarChart,
    Curve,
    Diagram,
    EnergyRow,
    HeatMap,
    Link,
    Metric,
    ParameterRow,
    Plot,
    Report,
    TextTable,
    write_report,
)
from driveline_fmu.report.curves import peak_preserving_rows
from driveline_fmu.report.diagram import draw

MARKUP = "</script></title><!--<img src=x>\"'&{{7*7}}"


def report_with(text):
    time = np.linspace(0, 1, 50)
    curves = [Curve(text, time, np.sin(time)), Curve(text, [0, 0.5, 0.5, 1], [0, np.nan, 1, 2])]
    return Report(
        text,
        text,
        [Metric(text, 10, text, 3.6), Metric(text, None)],
        [Plot(text, text, 1, curves, text, style) for style in ("line", "steps", "points")] + [Plot(text, "", 1, [])],
        Diagram([text, "b"], [Link(text, "b", text, True), Link("b", text, text)]),
        [EnergyRow(text, 50e3, 30e3, 19e3)],
        [text],
        {text: [ParameterRow(text, text, text, text)]},
        text,
        [HeatMap(text, text, 1, text, [text, 2], text, [text], [[1, None]])],
        [BarChart(text, {"small": 1, text: -2}, text)],
        [TextTable(text, [text, text], [[text, 1.5]], text)],
    )


def page(tmp_path, report):
    return html.fromstring(write_report(tmp_path / "report.html", report).read_text(encoding="utf-8"))


def test_users_text_adds_no_elements_and_nothing_is_fetched(tmp_path):
    plain, marked = page(tmp_path, report_with("a")), page(tmp_path, report_with(MARKUP))
    assert [e.tag for e in marked.iter()] == [e.tag for e in plain.iter()]
    assert marked.findtext(".//h1") == MARKUP
    assert not marked.xpath("//@src | //@href")


def test_numbers_are_shown_in_their_display_units(tmp_path):
    document = page(tmp_path, report_with("a"))
    assert [e.text_content() for e in document.iter("dd")] == ["36 a", "–"]
    assert "leaves 1 kJ" in document.text_content()
    assert page(tmp_path, Report("bare")).findtext(".//h1") == "bare"


def test_thinning_keeps_peaks_and_ends():
    y = np.zeros(100_003)
    y[[777, 778, 50_001]] = np.nan, 5, -3
    rows = peak_preserving_rows(y, 100)
    assert len(rows) <= 100
    assert {0, 778, 50_001, 100_002} <= set(rows)


def test_a_long_run_with_many_curves_stays_small(tmp_path):
    curve = Curve("noise", np.arange(180_000), np.random.default_rng(0).normal(size=180_000))
    path = write_report(tmp_path / "report.html", Report("long", plots=[Plot("p", "", 1, [curve] * 4)] * 15))
    assert path.stat().st_size < 10e6


@pytest.mark.parametrize("upright", [False, True])
def test_the_diagram_follows_the_shafts_and_stays_in_view(upright):
    train = [f"part{i}" for i in range(30)]
    links = [Link(a, b, "shaft", True) for a, b in pairwise(train)] + [Link(name, train[4], "x") for name in train]
    drawing = draw(Diagram(sorted(train, reverse=True), links), upright=upright)
    assert [box.text for box in drawing.boxes] == train
    left, top, width, height = drawing.view
    assert all(left < x < left + width and top < y < top + height for _, wire in drawing.wires for x, y in wire)


def test_static_plot_is_valid_svg_with_gaps_and_plain_text():
    svg = etree.fromstring(svg_plot(MARKUP, "x", "y", {MARKUP: ([0, 1, 2, 3], [5, 5, np.nan, 5])}))
    assert svg.findtext("{*}title") == MARKUP
    assert svg.findall("{*}path")[1].get("d").count("M") == 2


PROBE = """<script>
const inked = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
  .some((red, i, data) => i % 4 == 0 && data[i + 3] > 200 && data[i + 2] - red > 100);
const canvases = [...document.querySelectorAll("canvas")];
setTimeout(() => {
  document.body.dataset.drawn = canvases.filter(inked).length;
  const before = canvases.map((canvas) => canvas.toDataURL());
  const over = document.querySelector(".u-over"), box = over.getBoundingClientRect();
  for (const [type, x] of [["mouseenter", 20], ["mousedown", 20], ["mousemove", 120], ["mouseup", 120]])
    over.dispatchEvent(new MouseEvent(type, {clientX: box.x + x, clientY: box.y + 50, movementX: 9, bubbles: true}));
  setTimeout(() => {
    document.body.dataset.zoomed = canvases.filter((canvas, i) => canvas.toDataURL() != before[i]).length;
  }, 500);
}, 500);
</script></body>"""


def in_chromium(tmp_path, path):
    path.write_text(path.read_text(encoding="utf-8").replace("</body>", PROBE), encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags += ["--enable-logging=stderr", "--virtual-time-budget=3000", "--dump-dom"]
    done = subprocess.run(
        [require("chromium"), *flags, path.as_uri()], capture_output=True, encoding="utf-8", timeout=120
    )
    assert "CONSOLE" not in done.stderr
    return html.fromstring(done.stdout)


@pytest.mark.tools
def test_chromium_draws_the_plots_and_zooms_them_together(tmp_path):
    path = write_report(tmp_path / "report.html", report_with(MARKUP))
    document = in_chromium(tmp_path, path)
    assert document.body.get("data-drawn") == document.body.get("data-zoomed") == "3"
    assert not document.xpath("//img")
    assert {label.text for label in document.find_class("u-label")} == {MARKUP}


@pytest.mark.tools
def test_chromium_draws_a_campbell_diagram_and_a_bode_plot(tmp_path):
    system = Path(__file__).parents[2] / "docs" / "examples" / "generator-set.toml"
    driveline_fmu.modes(system, out=tmp_path / "modes")
    document = in_chromium(tmp_path, tmp_path / "modes" / "report.html")
    assert document.body.get("data-drawn") == document.body.get("data-zoomed") == "1"
    wide = "1e-6..1e9 Hz:200 log"  # over which the gain falls by more than a logarithmic axis can show
    driveline_fmu.response(system, from_input="engine.b.torque", frequencies=wide, orders={2: 1}, out=tmp_path / "bode")
    document = in_chromium(tmp_path, tmp_path / "bode" / "report.html")
    # Gain and phase; and against speed, two shafts' torque and heat and the Campbell diagram.
    assert (document.body.get("data-drawn"), document.body.get("data-zoomed")) == ("7", "5")
