"""What FMI 3 and SSP 2.0 add, in other people's FMUs and packages."""

import fmpy
import pytest
from support import foreign
from support.foreign import binding, compiled, component, connection, package, saved, system

from driveline_fmu import InputError, SimulationError, check, run
from driveline_fmu.files import zipped

BIG = 2**62 + 1
FOLDER = "extra/org.fmi-standard.fmi-ls-ref/"
DESCRIPTION = """<fmiModelDescription fmiVersion="3.0" modelName="M" instantiationToken="t">
<CoSimulation modelIdentifier="M" canHandleVariableCommunicationStepSize="true"/>
<DefaultExperiment stopTime="1" stepSize="0.5"/><ModelVariables>
<UInt64 name="n" valueReference="0" causality="structuralParameter" variability="tunable" start="ROWS"/>
<Float64 name="k" valueReference="1" causality="parameter" variability="tunable" start="CELLS">
<Dimension valueReference="0"/><Dimension start="2"/></Float64>
<Float64 name="u" valueReference="2" causality="input" start="1"><Dimension start="2"/></Float64>
<Float64 name="y" valueReference="3" causality="output"><Dimension valueReference="0"/></Float64>
<Int64 name="big_in" valueReference="4" causality="input" start="0"/>
<Int64 name="offset" valueReference="5" causality="parameter" variability="fixed" start="0"/>
<Int64 name="big_out" valueReference="6" causality="output"/>
<Int64 name="last_digit" valueReference="7" causality="output"/>
<Float64 name="time" valueReference="9" causality="independent"/></ModelVariables><ModelStructure>
<Output valueReference="3"/><Output valueReference="6"/><Output valueReference="7"/>
<InitialUnknown valueReference="3"/><InitialUnknown valueReference="6"/><InitialUnknown valueReference="7"/>
</ModelStructure></fmiModelDescription>"""


def matrix(files=(), rows=3):
    text = DESCRIPTION.replace("ROWS", str(rows)).replace("CELLS", " ".join(map(str, range(1, 2 * rows + 1))))
    binary = f"binaries/{fmpy.platform_tuple}/M{fmpy.sharedLibraryExtension}"
    return zipped({"modelDescription.xml": text, binary: compiled(3, "arrays.c"), **dict(files)})


def last(done, *names):
    return [done.results[name][-1] for name in names]


@pytest.mark.parametrize("header", ["u[2]", "M.u[2]", "u[2] [1]"])
def test_a_header_with_an_index_feeds_that_element(tmp_path, header):
    table = saved(tmp_path, f"time,{header}\n0,10\n1,10\n".encode(), "in.csv")
    assert last(run(saved(tmp_path, matrix(), "M.fmu"), input=table), "M.y[1]", "M.y[2]") == [21, 43]


def test_arrays_are_recorded_set_and_fed_by_element(tmp_path):
    path, table = saved(tmp_path, matrix(), "M.fmu"), saved(tmp_path, b"time,second\n0,10\n1,10\n", "in.csv")
    assert last(run(path), "M.y[1]", "M.y[2]", "M.y[3]") == [3, 7, 11]
    done = run(
        path,
        overrides={"M.k": "[[1, 0], [0, 1], [2, 2]]", "M.k[3,1]": 5},
        input=table,
        columns={"u[2]": "second [1]"},
        out=tmp_path / "out",
    )
    assert last(done, "M.y[1]", "M.y[2]", "M.y[3]") == [1, 10, 25]
    assert [text for text in done.warnings if "stay at" in text] == [
        "Unconnected inputs stay at their start values: M.u[1], M.big_in."
    ]
    with pytest.raises(InputError, match="has 2 values, but the array takes 6"):
        run(path, overrides={"M.k": [1, 2]})
    with pytest.raises(SimulationError, match=r"y\[3\] does not exist"):
        run(path, overrides={"M.n": 2})


def test_a_structural_parameter_is_no_input(tmp_path):
    with pytest.raises(InputError, match="no column is named after a free input"):
        run(saved(tmp_path, matrix(), "M.fmu"), input=saved(tmp_path, b"time,n\n0,3\n1,3\n", "in.csv"))


def test_a_package_binds_and_connects_arrays_and_carries_an_int64_exactly(tmp_path):
    values = {"k": '<v:Float64 value="1 0 0 2"/><c:Dimension size="2"/><c:Dimension size="2"/>'}
    values["offset"] = f'<v:Int64 value="{BIG}"/>'
    parts = component("a", binding(values), "two.fmu", big_out="output")
    parts += component("b", source="three.fmu", y="output", last_digit="output")
    wires = connection("a.y", "b.u") + connection("a.big_out", "b.big_in")
    files = {"two.fmu": matrix(rows=2), "three.fmu": matrix()}
    values = {"a.n": 2}
    done = foreign.run(saved(tmp_path, package(system("top", parts, wires), files)), values=values)
    assert [done[name][-1] for name in ("b.y[1]", "b.y[2]", "b.y[3]", "b.last_digit")] == [5, 11, 17, BIG % 10]
    assert any(f"big_out is {BIG}, which the results round" in text for text in done["warnings"])


@pytest.mark.parametrize(("y", "passes"), [("4 10 16", True), ("4 10 17", False)])
def test_check_replays_arrays(tmp_path, y, passes):
    files = {
        FOLDER + "fmi-ls-manifest.xml": '<fmiReferences><Related source="m_out.csv" role="result"/></fmiReferences>',
        FOLDER + "m_in.csv": f"time,u,big_in\n0,1 1,0\n1,2 1,{BIG}\n",
        FOLDER + "m_out.csv": f"time,y,last_digit\n0,3 7 11,0\n1,{y},{BIG % 10}\n",
    }
    assert check(saved(tmp_path, matrix(files), "M.fmu")).passed == passes


def test_ssp_2_values_are_read_and_those_that_match_nothing_are_ignored(tmp_path):
    values = {"text": '<v:String><v:Value value="seven!!"/></v:String>', "lost": '<v:Real value="1 2 3"/>'}
    done = foreign.run(saved(tmp_path, package(system("top", component("a", binding(values), length="output")))))
    assert done["a.length"][0] == 7 and any("no variable matches: a.lost" in text for text in done["warnings"])


def test_a_component_may_share_its_hierarchical_name_with_one_in_a_subsystem(tmp_path):
    inner = system("B", component("C", x="output", y="output"), bindings=binding({"C.gain": 3, "C.u": 1}))
    top = system("top", component("B.C", binding({"u": 1}), x="output", y="output") + inner, "", binding({"B.C.x0": 5}))
    done = foreign.run(saved(tmp_path, package(top)))
    assert [done[name][0] for name in ("B.C.x", "B.C#2.x", "B.C.y", "B.C#2.y")] == [5, 5, 1, 3]
