import math

import pytest
from support.foreign import (
    NAMESPACES,
    binding,
    component,
    connection,
    package,
    parameter_set,
    probe,
    run,
    saved,
    ssd,
    system,
)

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.master.ssp_reader import open_system

RPM = math.pi / 30
LINEAR = '<c:LinearTransformation factor="2" offset="1"/>'
SUPPRESS = 'suppressUnitConversion="true"'
PAIR = component("a") + component("b")


@pytest.fixture
def first_row(tmp_path):
    def first_row(top, files=(), **options):
        result = run(saved(tmp_path, package(top, files)), stop_time=0.1, **options)
        return {name: "\n".join(column) if name == "warnings" else column[0] for name, column in result.items()}

    return first_row


def table(kind, source, target):
    tag = f"c:{kind}MappingTransformation"
    return f'<{tag}><c:MapEntry source="{source}" target="{target}"/></{tag}>'


def test_outer_and_later_bindings_win(first_row):
    elements = "".join(component(name, binding({"x0": 1}) + binding({"x0": 2}), x="output") for name in "abcd")
    inner = system("sub", elements, bindings=binding({"b.x0": 3, "c.x0": 3}))
    outer = binding({"sub.c.x0": 4}) + '<ParameterBinding source="my%20set.ssv" prefix="sub.d."/>'
    row = first_row(system("top", inner, bindings=outer), {"my set.ssv": parameter_set({"x0": 5})})
    assert [row[f"sub.{name}.x"] for name in "abcd"] == [2, 3, 4, 5]


@pytest.mark.parametrize("inline", [True, False])
def test_a_mapping_renames_transforms_and_leaves_out(first_row, inline):
    entries = f'<m:MappingEntry source="s" target="a.x0">{LINEAR}</m:MappingEntry>'
    entries += f'<m:MappingEntry source="s" target="b.x0" {SUPPRESS}/>'
    ssm = f'<m:ParameterMapping {NAMESPACES} version="1.0">{entries}</m:ParameterMapping>'
    mapping = f"<ParameterMapping>{ssm}</ParameterMapping>" if inline else '<ParameterMapping source="map.ssm"/>'
    elements = "".join(component(name, x="output") for name in "abc")
    top = system("top", elements, bindings=binding({"s": (30, "rpm"), "c.x0": 9}, mapping=mapping))
    row = first_row(top, {"map.ssm": ssm, "p.fmu": probe(unit="rad/s")})
    assert [row[f"{name}.x"] for name in "abc"] == pytest.approx([2 * math.pi + 1, 30, 0])


def test_a_binding_may_come_from_inside_the_fmu(first_row):
    top = system(
        "top", component("a", '<ParameterBinding source="resources/s.ssv" sourceBase="component"/>', x="output")
    )
    assert first_row(top, {"p.fmu": probe(files={"resources/s.ssv": parameter_set({"x0": 6})})})["a.x"] == 6


@pytest.mark.parametrize(
    ("units", "content", "attributes", "expected"),
    [
        (("rpm", "rad/s"), "", "", 60 * RPM),
        (("rpm", "rad/s"), LINEAR, "", 120 * RPM + 1),
        (("rpm", "rad/s"), LINEAR, SUPPRESS, 121),
        (("degC", "K"), "", "", 333.15),
        (("K", "degC"), "", "", -213.15),
        (("m", "K"), "", SUPPRESS, 60),
        ((None, "K"), "", "", 60),
    ],
)
def test_a_connection_converts_units_and_then_transforms(first_row, units, content, attributes, expected):
    elements = component("a", binding({"x0": 60}), "a.fmu") + component("b", "", "b.fmu", y="output")
    files = {"a.fmu": probe(unit=units[0]), "b.fmu": probe(3, unit=units[1])}
    row = first_row(system("top", elements, connection("b.u", "a.x", content, attributes)), files)
    assert row["b.y"] == pytest.approx(expected)


def test_units_that_only_connectors_give_or_that_are_only_names(first_row):
    elements = component("a", binding({"x0": 60}), x="output rpm") + component("b", "", "b.fmu", y="output")
    top = system("top", elements, connection("a.x", "b.u"))
    assert first_row(top, {"b.fmu": probe(unit="rad/s", defined=False)})["b.y"] == pytest.approx(60 * RPM)


def test_a_temperature_difference_takes_no_offset(first_row):
    fmu = probe(unit="K", edit=('unit="K"', 'unit="K" relativeQuantity="true"'))
    top = system("top", component("a", binding({"x0": (10, "degC")}), x="output"))
    assert first_row(top, {"p.fmu": fmu})["a.x"] == 10


def test_connections_cross_nested_systems(first_row):
    wires = connection("inlet", "b.u", LINEAR) + connection("b.y", "outlet") + connection("k", "b.gain")
    inner = system("sub", component("b"), wires, inlet="input", outlet="output", k="parameter")
    wires = (
        connection("a.x", "sub.inlet", LINEAR) + connection("sub.outlet", "result", LINEAR) + connection("k", "sub.k")
    )
    wires += connection("drive", "a.u")
    kinds = {"result": "output", "k": "parameter", "drive": "input"}
    top = system("top", component("a", binding({"x0": 1}), y="output") + inner, wires, binding({"k": 10}), **kinds)
    row = first_row(top)
    assert (row["sub.b.y"], row["sub.outlet"], row["result"]) == (70, 70, 141)
    assert "a.u" in row["warnings"] and "sub.b.u" not in row["warnings"]
    row = first_row(top, values={"k": 1}, inputs={"drive": lambda t: 5})
    assert (row["result"], row["a.y"]) == (15, 5)


@pytest.mark.parametrize(
    ("source", "kind"),
    [("in/s.ssd", "definition"), ("s.ssp", "package"), ("s.ssp#B.ssd", "package"), ("#lib", "definition")],
)
def test_a_component_may_be_another_system(first_row, source, kind):
    inner = system("lib", component("a", x="output"), bindings=binding({"a.x0": 1}), attributes='id="lib"')
    files = {"in/s.ssd": ssd(inner), "in/p.fmu": probe(), "s.ssp": package(inner, {"B.ssd": ssd(inner)})}
    user = component("sub", binding({"a.x0": 2}), source, f'type="application/x-ssp-{kind}"')
    row = first_row(system("top", inner + user), files)
    assert (row["lib.a.x"], row["sub.a.x"]) == (1, 2)


@pytest.mark.parametrize("version", [2, 3])
def test_discrete_connections(first_row, version):
    values = {
        "mode": '<v:Enumeration value="high"/>',
        "n_in": '<v:Integer value="3"/>',
        "flag_in": '<v:Boolean value="true"/>',
        "text": '<v:String value="hello"/>',
    }
    elements = (
        component("a", binding(values), text="output") + component("b", "", "b.fmu") + component("c", "", "b.fmu")
    )
    wires = connection("a.text", "b.text_in")
    for name, mapping in (
        ("n", table("Integer", 3, 8)),
        ("flag", table("Boolean", "true", "false")),
        ("mode", table("Enumeration", "high", "low")),
    ):
        wires += connection(f"a.{name}_out", f"b.{name}_in") + connection(f"a.{name}_out", f"c.{name}_in", mapping)
    record = [f"{owner}.{name}" for owner in "bc" for name in ("n_out", "flag_out", "mode_seen", "length")]
    row = first_row(system("top", elements, wires), {"b.fmu": probe(version, items=("high", "low"))}, record=record)
    assert [row[name] for name in record] == [3, 1, 1, 5, 8, 0, 2, 3]


def test_a_calculated_parameter_sets_a_parameter_during_initialisation(first_row):
    top = system("top", PAIR, connection("a.twice", "b.gain"), binding({"a.gain": 4, "b.u": 1}))
    assert first_row(top, record=["b.y"])["b.y"] == 8


def test_what_does_not_change_the_result_is_a_warning(first_row):
    top = system("top", component("a", binding({"gian": 2}), u="input", y="output"))
    faulty = probe(edit=('start="0"', 'start="3" declaredType="Nowhere"'))
    warnings = first_row(top, {"Other.ssd": ssd(top), "p.fmu": faulty})["warnings"]
    for expected in ("Did you mean 'gain'", "Other.ssd", "start values: a.u, a.n_in", "breaks the FMI standard"):
        assert expected in warnings


def test_the_experiment_comes_from_the_package_or_its_fmus(tmp_path):
    master = '<oms:FixedStepMaster stepSize="0.25"/>'
    note = f'<oms:SimulationInformation xmlns:oms="urn:oms">{master}</oms:SimulationInformation>'
    tail = '<DefaultExperiment startTime="1" stopTime="3"/>'
    with open_system(saved(tmp_path, package(system("top", PAIR), tail=tail))) as opened:
        assert (opened.start_time, opened.stop_time, opened.step) == (1, 3, 0.01)
    tail = f'<Annotations><c:Annotation type="org.openmodelica">{note}</c:Annotation></Annotations>'
    with open_system(saved(tmp_path, package(system("top", PAIR), tail=tail))) as opened:
        assert (opened.stop_time, opened.step) == (None, 0.25)
        assert opened.annotations["org.openmodelica"].startswith("<oms:SimulationInformation")


REFUSED = {
    "SignalDictionaryReference": system("top", '<SignalDictionaryReference name="d" dictionary="bus"/>'),
    "ModelExchange": system("top", component("a", attributes='implementation="ModelExchange"')),
    "text/x-modelica": system("top", component("a", attributes='type="text/x-modelica"')),
    "text/csv": system("top", component("a", '<ParameterBinding type="text/csv" source="p.fmu"/>')),
    "two elements called 'a'": system("top", component("a") * 2),
    "Did you mean 'p.fmu'": system("top", component("a", source="P.fmv")),
    "no connector a.gian. Did you mean 'gain'": system("top", PAIR, connection("b.twice", "a.gian")),
    "no element 'c'": system("top", PAIR, connection("c.x", "a.u")),
    "driven by both": system("top", PAIR, connection("a.x", "b.u") + connection("a.y", "b.u")),
    "One end must give": system("top", PAIR, connection("a.x", "b.x")),
    "cannot connect a.n_out": system("top", PAIR, connection("a.n_out", "b.u")),
    "LinearTransformation cannot": system("top", PAIR, connection("a.n_out", "b.n_in", LINEAR)),
    "CubicTransformation": system("top", PAIR, connection("a.x", "b.u", "<c:CubicTransformation/>")),
    "no counterpart": system("top", PAIR, connection("a.mode_out", "b.mode_in", table("Enumeration", "low", "off"))),
    "'m' to 'K'": system("top", component("a", x="output m") + component("b", u="input K"), connection("a.x", "b.u")),
    "line 1: a.decay is -1": system("top", component("a", binding({"decay": -1}))),
    "not a valid Real": system("top", component("a", binding({"gain": '<v:Real value="1,5"/>'}))),
    "a.gain is of type Real": system("top", component("a", binding({"gain": '<v:String value="1"/>'}))),
    "the FMU computes it": system("top", component("a", binding({"x": 1}))),
    "no component": system("top", ""),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_would_change_the_result_is_refused_by_name(first_row, message):
    with pytest.raises(InputError, match=message):
        first_row(REFUSED[message])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (('fmiVersion="3.0"', 'fmiVersion="1.0"'), "FMI version '1.0'"),
        (("<CoSimulation", "<ScheduledExecution"), "only Scheduled Execution"),
        (('"continuous" start="0"/>', '"continuous" start="0 0"><Dimension start="2"/></Float64>'), "1 and 2 elements"),
        (('modelIdentifier="Probe"', 'modelIdentifier="Other"'), "has no binaries/.*Other"),
    ],
)
def test_unsupported_fmus_are_refused_by_name(first_row, edit, message):
    with pytest.raises(InputError, match=message):
        first_row(system("top", PAIR, connection("a.x", "b.u")), {"p.fmu": probe(3, edit=edit)})
