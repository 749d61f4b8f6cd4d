"""Fills in the templates of the `text` folder, as Markdown or as one HTML page."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from posixpath import normpath

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt

from driveline_fmu.compiler.library import Source, program_of, topology_of
from driveline_fmu.compiler.view import View, seen_through
from driveline_fmu.components import COMPONENTS
from driveline_fmu.fmi.export.manual.fixed_values import fixed_table
from driveline_fmu.fmi.export.manual.plots import PLOTS
from driveline_fmu.fmi.export.manual.sketches import SKETCHES
from driveline_fmu.fmi.export.manual.tables import flange_table, tables_of, variable_table
from driveline_fmu.modelling.component import Component
from driveline_fmu.version import __version__

# Each part's template, which is also its page in docs/parts.
PAGES = {
    "Gearbox": "gearbox.md",
    "GearMesh": "gear-mesh.md",
    "RackAndPinion": "gear-mesh.md",
    "RevoluteJoint": "revolute-joint.md",
    "Differential": "differential.md",
    "Inertia": "inertia.md",
    "Gear": "gear.md",
    "Clutch": "clutch.md",
    "Freewheel": "freewheel.md",
    "Planetary": "planetary.md",
    "TorsionDamper": "torsion-damper.md",
    "CardanJoint": "cardan-joint.md",
    "Variator": "variator.md",
    "Propeller": "propeller.md",
    "Cylinder": "cylinder.md",
    "ThermalMass": "thermal-mass.md",
    "Mass": "mass.md",
    "Wheel": "wheel.md",
    "Motor": "motor.md",
    "Battery": "battery.md",
    "TorqueConverter": "torque-converter.md",
    "Engine": "engine.md",
    "Chassis": "chassis.md",
    "Driver": "driver.md",
    "MotorController": "motor-controller.md",
    "ShiftController": "shift-controller.md",
    "DualClutchController": "dual-clutch-controller.md",
    "VariatorController": "variator-controller.md",
    "PowerSplitController": "hybrid-controllers.md",
    "ParallelHybridController": "hybrid-controllers.md",
    "ShaftAdapter": "adapters.md",
    "GearAdapter": "adapters.md",
}
CONVENTIONS = "conventions.md"
_GENERATED = "<!-- Edit fmi/export/manual/text/{}, then run: python -m driveline_fmu.fmi.export.manual docs -->\n\n"
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("text")),
    undefined=StrictUndefined,
    keep_trailing_newline=True,
    trim_blocks=True,
)


def docs_files() -> dict[str, str]:
    """The generated files of docs/, by their paths within it."""
    pages = {
        f"{'reference' if page == CONVENTIONS else 'parts'}/{page}": _GENERATED.format(page)
        + _markdown(page, [COMPONENTS[name] for name in PAGES if PAGES[name] == page])
        for page in (CONVENTIONS, *PAGES.values())
    }
    return pages | {f"parts/{path}": plot for path, plot in _plots_in("".join(pages.values())).items()}


def fmu_files(
    source: Source, view: View | None = None, starts: Mapping[str, float] | None = None, *, native: bool
) -> dict[str, str]:
    """The files of an FMU's documentation folder, by their paths within it."""
    program, topology = seen_through(view, program_of(source)), topology_of(source)
    name, part = program.name, topology.parts.get("")
    facts = {"native": native, "name": name, "model_exchange": bool(program.continuous_states)}
    facts |= {"exported": view is not None, "fixed": fixed_table(program, topology)}
    if view:
        listed = [replace(v, default=(starts or {}).get(n, v.default)) for n, v in view.variables.items()]
        tables = tables_of((v for v in listed if v.causality != "local"), given_as="Start")
        own = _markdown("export.md", [], view=view, tables=tables, **facts)
    elif part and part is COMPONENTS.get(name):
        own = _markdown(PAGES[name], [part], **facts)
    else:
        own = _markdown("system.md", [], topology=topology, program=program, tables=tables_of, **facts)
    sections = [own, *(_markdown(page, [], **facts) for page in ("host.md", CONVENTIONS)[: 1 if view else 2])]
    text = "\n".join(sections).replace(f"](../reference/{CONVENTIONS}#", "](#")
    # The project's other pages are not in the archive.
    text = re.sub(r"\[([^]]+)\]\(([\w./-]+\.md)[^)]*\)", _named, text)
    body = re.sub(r"<(h\d)>([^<]+)", _anchored, MarkdownIt(options_update={"html": False}).enable("table").render(text))
    page = _TEMPLATES.get_template("index.html").render(name=name, version=__version__, body=body)
    return {"index.html": page} | _plots_in(text)


def _markdown(page: str, components: Iterable[type[Component]], **facts: object) -> str:
    """With the sketches of its parts below the first paragraph."""
    parts = list(components)
    text = _TEMPLATES.get_template(page).render(
        components=parts, variable_table=variable_table, flange_table=flange_table, **facts
    )
    drawn = [part.__name__ for part in parts if part.__name__ in SKETCHES]
    sketches = [f"![The flanges and signs of {name}](plots/sketch-{name}.svg)" for name in drawn]
    paragraphs = text.split("\n\n")
    place = 1 if drawn and paragraphs[1].endswith(":") else 2  # not between an example and its introduction
    return "\n\n".join([*paragraphs[:place], *sketches, *paragraphs[place:]])


def _plots_in(text: str) -> dict[str, str]:
    return {path: PLOTS[name]() for path, name in re.findall(r"\((plots/([\w-]+)\.svg)\)", text)}


def _named(link: re.Match[str]) -> str:
    return f"{link[1]} (`{normpath(f'docs/parts/{link[2]}')}` in driveline-fmu)"


def _anchored(heading: re.Match[str]) -> str:
    tag, title = heading.groups()
    return f'<{tag} id="{"-".join(re.findall("[a-z0-9]+", title.lower()))}">{title}'
