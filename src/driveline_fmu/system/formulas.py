"""A formula under [signals] becomes a small part of its own, wired between the outputs that it reads and its input."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from driveline_fmu.compiler.transcript import transcribed
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.modelling.component import Component
from driveline_fmu.modelling.declaration import Variable, output, signal
from driveline_fmu.symbolic.ops import Scalar, floor, where
from driveline_fmu.system.formula_parser import NAME, evaluate, names_in_formula
from driveline_fmu.system.layout import Layout

FORMULA = "formula"  # the role of such a part


def with_formulas(layout: Layout, place_of: Callable[[str], str]) -> Layout:
    """With a part for each signal that is more than a name, and none for a formula that has been replaced."""
    used = {source.rpartition(".")[0] for source in layout.signals.values()}
    declared = {part: kind for part, kind in layout.declared.items() if kind.role != FORMULA or part in used}
    gone = layout.declared.keys() - declared.keys()
    signals = {target: source for target, source in layout.signals.items() if layout.split(target)[0] not in gone}
    for target, text in [(target, text) for target, text in signals.items() if not NAME.fullmatch(text)]:
        label = f'{place_of(target)}: {target} = "{" ".join(text.split())}"'
        sources = names_in_formula(text, label)
        driven = signal_end(layout, target, "input", place_of(target))
        read = {source: signal_end(layout, source, "output", label) for source in sources}
        part = re.sub(r"\W+", "_", f"{target}.formula")
        while part in declared:
            part += "_"
        declared[part], signals[target] = _part(text, read, driven, label), f"{part}.value"
        signals |= {f"{part}.term[{number}]": source for number, source in enumerate(sources, 1)}
    return replace(layout, declared=declared, signals=signals)


def signal_end(layout: Layout, name: str, causality: str, where: str) -> Variable:
    if name not in layout.variables or layout.variables[name].causality != causality:
        known = [other for other, variable in layout.variables.items() if variable.causality == causality]
        known = [other for other in known if not re.search(r"\.(send|receive)\.", other)]
        raise InputError(f"{where}: '{name}' is no {causality}. Write input = output. {suggest(name, known)}")
    return layout.variables[name]


def formula_ties(layout: Layout) -> Iterator[tuple[str, str]]:
    """Each formula with the part that it drives. In one FMU, they add no delay to that of a plain signal."""
    for target, source in layout.signals.items():
        formula, driven = source.rpartition(".")[0], layout.split(target)[0]
        if formula in layout.parts and layout.parts[formula].role == FORMULA:
            yield from [(driven, formula)] * (driven in layout.parts and driven not in layout.supplied)


def _part(text: str, read: Mapping[str, Variable], driven: Variable, label: str) -> type[Component]:
    def equations(part: Any) -> None:
        divisors = list[Scalar]()

        def guarded(divisor: Scalar) -> Scalar:
            divisors.append(where(divisor == 0, 1.0, 0.0))
            return where(divisor == 0, 1.0, divisor)

        value = evaluate(text, dict(zip(read, part.term if read else (), strict=True)), label, guarded)
        part.require(sum(divisors) == 0, "value divides by 0. Keep the divisor off that, as with max(abs(x), 1e-6).")
        whole = {"Integer": floor(value + 0.5), "Boolean": where(value >= 0.5, 1.0, 0.0)}
        part.value = whole.get(driven.type, value)

    members = {
        "__doc__": " ".join(text.split()),
        "_place": "a formula",
        "role": FORMULA,
        "stiff": False,
        "term": [signal(_unit(variable), name, keeps_initial=True) for name, variable in read.items()],
        "value": output(_unit(driven), "What the formula comes to"),
        "equations": equations,
    }
    return transcribed(type("Formula", (Component,), members))


def _unit(variable: Variable) -> str:
    return variable.unit if variable.type == "Real" else variable.type
