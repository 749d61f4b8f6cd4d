import re
import subprocess
import sys
from pathlib import Path
from posixpath import normpath

import pytest
from lxml import html
from support.rig import built

from driveline_fmu.components import COMPONENTS
from driveline_fmu.files import unzipped
from driveline_fmu.fmi.export.manual.pages import docs_files, fmu_files
from driveline_fmu.fmi.export.manual.sketches import SKETCHES
from driveline_fmu.fmi.export.manual.tables import variable_table

ROOT = Path(__file__).parents[2]


def test_the_generated_pages_in_docs_are_current():
    files = {ROOT / "docs" / name: text for name, text in docs_files().items()}
    stale = [path.name for path, text in files.items() if not path.is_file() or path.read_text("utf-8") != text]
    assert not stale, "Run: python -m driveline_fmu.fmi.export.manual docs"


def test_the_command_writes_those_pages(tmp_path):
    subprocess.run([sys.executable, "-m", "driveline_fmu.fmi.export.manual", tmp_path], check=True, capture_output=True)
    assert {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")} == docs_files().keys()


@pytest.mark.parametrize("name", COMPONENTS)
def test_an_fmu_holds_its_manual_licence_and_icon(name):
    members = unzipped(built(name).read_bytes())
    assert members["documentation/licenses/license.txt"].decode() == (ROOT / "LICENSE").read_text("utf-8")
    assert members["model.png"].startswith(b"\x89PNG")

    page = html.fromstring(members["documentation/index.html"])
    for link in page.xpath("//@href | //@src"):
        assert link[1:] in page.xpath("//@id") if link[0] == "#" else normpath(f"documentation/{link}") in members

    listed = {re.sub(r"\[.*\]", "", cell) for cell in page.xpath("//td[1]/code/text()")}
    for variable in re.findall(r'<ScalarVariable name="([^"(]+)"', members["modelDescription.xml"].decode()):
        assert listed & {re.sub(r"\[.*\]", "", variable), "f." + variable.partition(".")[2]}, variable


@pytest.mark.parametrize("name", [name for name in COMPONENTS if not name.endswith("Adapter")])
def test_a_mechanism_is_sketched_with_its_flanges(name):
    listed = re.match(r"Flanges: (.*?)\. ", variable_table(COMPONENTS[name]))
    flanges = dict(re.findall(r"`(\w+)`( \(translating)?", listed[1])) if listed else {}
    sketch = SKETCHES.get(name)
    drawn = f"{sketch.left} {sketch.right}".split() if sketch else []
    assert {each: each in sketch.sliding.split() for each in drawn} == {f: bool(kind) for f, kind in flanges.items()}


def test_no_page_has_a_placeholder_or_installs_our_name_from_an_index():
    for path in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("src/**/*.py")):
        assert not re.search(r"@[A-Z]+@|install\W+driveline-fmu", path.read_text("utf-8")), path


@pytest.mark.parametrize("native", [False, True])
def test_each_form_says_what_its_host_needs(native):
    page = fmu_files(COMPONENTS["Gearbox"], native=native)["index.html"]
    assert [words in page for words in ("Python 3.11", "LD_PRELOAD", "ü")] == [not native] * 3


def test_the_docs_links_lead_somewhere():
    root = Path(__file__).parents[2]
    for page in (root / "README.md", *(root / "docs").rglob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.is_file(), (page, file)
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8") if anchor else "", re.MULTILINE)
            assert anchor in ["", *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings)], (
                page,
                anchor,
            )


def test_the_readme_leads_to_every_page():
    listed = "".join((ROOT / index).read_text("utf-8") for index in ("README.md", "docs/hosts/README.md"))
    assert not [page for page in ROOT.glob("docs/**/*.md") if not re.search(rf"[(/]{page.name}[)#]", listed)]
