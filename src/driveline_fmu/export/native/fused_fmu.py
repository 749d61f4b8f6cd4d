"""A system of components as one native FMU."""

import json
import math
import re
import sys
from collections.abc import Sequence
from dataclasses import astuple, replace

from driveline_fmu.cache import cached
from driveline_fmu.compiler.instance import NOTICE_VALUES, Port
from driveline_fmu.compiler.program import program_of
from driveline_fmu.errors import InputError, suggest
from driveline_fmu.export.connection import Connection
from driveline_fmu.export.description import Form, Interface, describe, guid_of
from driveline_fmu.export.native.archive import HEADING, code_members, runtime_files, source_files
from driveline_fmu.export.native.c_text import Code, array, literal, structure
from driveline_fmu.export.native.component_source import component_source, port_row
from driveline_fmu.export.native.fused_contents import fused_contents
from driveline_fmu.export.native.model_source import FLAG_SLOTS, Entry, Part, Placed, model_source, place
from driveline_fmu.export.native.steady_source import steady_sources
from driveline_fmu.export.native.toolchain import ALL_PLATFORMS
from driveline_fmu.files import digest, zipped
from driveline_fmu.modelling.declaration import Variable, parameter, value_reference

TOOL = "fused"
MAX_STEP_SLOT, OWN_SLOTS = NOTICE_VALUES, NOTICE_VALUES + 5  # as in runtime/fused.h
_UNBOUNDED = (-sys.float_info.max, sys.float_info.max)


def build_fused_fmu(
    name: str,
    parts: Sequence[Part],
    wires: Sequence[Connection],
    *,
    step: float,
    stop_time: float,
    platforms: Sequence[str] = ALL_PLATFORMS,
    sources: bool = True,
    derived: Sequence[tuple[str, str]] = (),
) -> bytes:
    """The archive. Its variables are PART.VARIABLE and `max_step`, which starts at `step`.

    `derived` pairs a parameter with a value that was worked out from it. A host that changes only the first is warned.
    """
    if not 0 < step < math.inf:
        raise InputError(f"The step is {step:g} s, but must be a finite time above 0.")
    # FMI wants a C identifier for the binary's name.
    identifier = re.sub(r"^(?=\d|$)|\W", "_", name, flags=re.ASCII)
    described = [(part.name, part.component.__name__, dict(part.values), part.rows) for part in parts]
    content = json.dumps(
        [name, described, list(map(astuple, wires)), step, stop_time, derived], sort_keys=True, default=float
    )

    def build() -> bytes:
        system = _Fusion(parts, wires, float(step))
        files = runtime_files("fused.h", "fused.c")
        files |= {f"{part.component.__name__}.c": component_source(part.component) for part in parts}
        shortcuts = steady_sources(parts, wires, float(step))
        files |= {f"{symbol}.c": text for symbol, text in shortcuts.values()}
        identity = digest(content, *files.values())
        files["model.c"] = system.source(guid_of(identity), [symbol for symbol, _ in shortcuts.values()], derived)
        starts = {f"{part.name}.{variable}": value for part in parts for variable, value in part.values.items()}
        interface = system.interface(identifier, float(stop_time))
        description = describe(interface, starts, identity, Form(TOOL, source_files(sources)))
        if not all(re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", part.name, re.ASCII) for part in parts):
            description = description.replace(b'NamingConvention="structured"', b'NamingConvention="flat"')
        members = code_members(identifier, files, platforms, sources) | {"modelDescription.xml": description}
        return zipped(members | fused_contents(interface, parts, wires))

    return cached(f"fused {sorted(platforms)} {sources} {content}", build)


class _Fusion:
    def __init__(self, parts: Sequence[Part], wires: Sequence[Connection], step: float) -> None:
        self.wires = wires
        self.programs = {part.name: program_of(part.component) for part in parts}
        if len(self.programs) < len(parts):
            raise InputError(f"Two components share a name, among {', '.join(part.name for part in parts)}.")
        self._check_wires()
        self.connected = {(wire.target, wire.target_variable) for wire in wires}
        self.max_step = replace(parameter("s", step, "Longest step that the components take", above=0), name="max_step")

        self.variables = {"max_step": self.max_step}
        self.entries = {"max_step": Entry(self.max_step.reference, 1, 0)}
        self.free_inputs: list[tuple[str, str]] = []
        taken = {self.max_step.reference}
        for number, (part, program) in enumerate(self.programs.items(), 2):
            for port, (name, variable) in enumerate(program.variables.items()):
                if name.startswith("der("):
                    continue
                full, connected = f"{part}.{name}", (part, name) in self.connected
                reference = value_reference(full)
                while reference in taken:
                    reference += 1
                taken.add(reference)
                self.entries[full] = Entry(reference, number, port, connected)
                self.variables[full] = replace(
                    variable, name=full, causality="local" if connected else variable.causality
                )
                if variable.causality == "input" and not connected and not variable.discrete:
                    self.free_inputs.append((part, name))

        self.own = Placed(None, "system_component", FLAG_SLOTS, FLAG_SLOTS + OWN_SLOTS + len(self.free_inputs), {})
        self.placed: dict[str, Placed] = {}
        self.size = self.own.end
        for member in parts:
            self.placed[member.name] = place(member, self.programs[member.name], self.size)
            self.size = self.placed[member.name].end

    def _check_wires(self) -> None:
        fed = set()
        for wire in self.wires:
            ends = ((wire.source, wire.source_variable, "output"), (wire.target, wire.target_variable, "input"))
            for part, name, causality in ends:
                if part not in self.programs:
                    raise InputError(f"A connection names the component '{part}'. {suggest(part, self.programs)}")
                known = [v.name for v in self.programs[part].variables.values() if v.causality == causality]
                if name not in known:
                    raise InputError(
                        f"One FMU can hold connections from outputs to inputs only, and {part}.{name} is no "
                        f"{causality}. {suggest(name, known)}"
                    )
            if ends[1] in fed:
                raise InputError(f"{wire.target}.{wire.target_variable} has two connections, but may have only one.")
            fed.add(ends[1])

    def _variable(self, part: str, name: str) -> Variable:
        return self.programs[part].variables[name]

    def _slot(self, part: str, name: str) -> int:
        return self.placed[part].offset + self.programs[part].slots[name]

    def interface(self, name: str, stop_time: float) -> Interface:
        members = ", ".join(f"{part} ({program.name})" for part, program in self.programs.items())
        return Interface(
            name=name,
            summary=f"A system in one FMU: {members}.",
            variables=self.variables,
            references={name: entry.reference for name, entry in self.entries.items()},
            initial_dependencies=self._initial_dependencies(),
            stop_time=stop_time,
            step=self.max_step.default,
        )

    def _initial_dependencies(self) -> dict[str, list[str]]:
        """Each part's own, followed through the wires."""
        direct = {
            f"{part}.{name}": [f"{part}.{other}" for other in others]
            for part, program in self.programs.items()
            for name, others in program.initial_dependencies.items()
        }
        direct |= {f"{w.target}.{w.target_variable}": [f"{w.source}.{w.source_variable}"] for w in self.wires}
        result = {}
        for name in direct:
            seen, pending = set[str](), [name]
            while pending:
                found = set(direct.get(pending.pop(), ())) - seen
                seen |= found
                pending += found
            result[name] = sorted(seen - direct.keys())
        return result

    def source(self, guid: str, shortcuts: Sequence[str], derived: Sequence[tuple[str, str]]) -> str:
        step, (low, high) = self.max_step, self.max_step.limits
        port = Port(
            step.name, 0, MAX_STEP_SLOT, "parameter", "Real", step.default, False, False, low, high, step.complaint
        )
        bounded = [
            self.entries[f"{wire.target}.{wire.target_variable}"]
            for wire in self.wires
            if self._variable(wire.target, wire.target_variable).limits != _UNBOUNDED
        ]
        placed, entries = [self.own, *self.placed.values()], list(self.entries.values())
        sections = [
            f'{HEADING}#include "fused.h"\n',
            array("Port", "system_ports", [port_row(port, discrete=False)]),
            structure("Component", "system_component", ports=Code("system_ports"), port_count=1),
            # The second half of the memory is for the copy that steps ahead.
            model_source("co_simulation_model", guid, placed, entries, 2 * self.size),
            self._exchange(),
            "".join(f"DECLARED const Shortcut {symbol};\n" for symbol in dict.fromkeys(shortcuts)),
            array("Shortcut *const", "shortcuts", [Code(f"&{symbol}") for symbol in shortcuts]),
            array("Variable", "bounded_inputs", bounded),
            array("int", "free_inputs", [self._slot(*end) for end in self.free_inputs]),
            array("Derivation", "derivations", [self._derivation(*pair) for pair in derived]),
            structure(
                "Wiring",
                "wiring",
                exchange=Code("exchange"),
                shortcuts=Code("shortcuts") if shortcuts else None,
                bounded=Code("bounded_inputs"),
                bounded_count=len(bounded),
                free_inputs=Code("free_inputs"),
                free_input_count=len(self.free_inputs),
                derivations=Code("derivations"),
                derivation_count=len(derived),
            ),
        ]
        return "\n".join(sections)

    def _derivation(self, *names: str) -> tuple[object, ...]:
        ends = [(part, short) for part, _, short in (name.partition(".") for name in names)]
        slots = [self._slot(*end) for end in ends]
        built = [self.placed[end[0]].starts.get(self._slot(*end), float(self._variable(*end).default)) for end in ends]
        warning = (
            f"{names[0]} is now {{}}, but values such as {names[1]} were derived from {built[0]:g}, and do not follow."
            f" Build the FMU again with --set {names[0]}=..., or set those values too."
        )
        return *slots, *built, warning

    def _exchange(self) -> str:
        lines = []
        for number, (part, program) in enumerate(self.programs.items(), 1):
            if program.observed & {wire.source_variable for wire in self.wires if wire.source == part}:
                lines.append(f"part_observe(co_simulation_model_parts + {number}, m + {self.placed[part].offset});")
        for wire in self.wires:
            value = source = f"m[{self._slot(wire.source, wire.source_variable)}]"
            if wire.mapping:
                value = "".join(f"{source} == {int(old)} ? {int(new)} : " for old, new in wire.mapping) + source
            elif (wire.factor, wire.offset) != (1, 0):
                value = f"{literal(float(wire.factor))} * {source} + {literal(float(wire.offset))}"
            lines.append(f"m[{self._slot(wire.target, wire.target_variable)}] = {value};")
        return (
            "static void exchange(double *m) {\n" + "".join(f"    {line}\n" for line in lines or ["(void)m;"]) + "}\n"
        )
