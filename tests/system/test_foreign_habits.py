"""What other tools' FMUs and packages do, within the standards or beside them."""

import json
import math

import pytest
from support.ball import ball
from support.foreign import binding, component, connection, package, probe, python_fmu, run, saved, ssd, system

import driveline_fmu
from driveline_fmu import InputError, SimulationError
from driveline_fmu.fmi.master.archive import Workspace

both_versions = pytest.mark.parametrize("version", [2, 3])


def said(result, text):
    return any(text in warning for warning in result["warnings"])


def test_a_bound_value_survives_an_fmu_that_loads_its_defaults_late(tmp_path):
    top = system("top", component("a", binding({"x0": 69}), x="output"))
    assert run(saved(tmp_path, package(top, {"p.fmu": probe(2, "late_defaults")})))["a.x"][0] == 69
    result = run(saved(tmp_path, package(top, {"p.fmu": probe(2, "forgetful")})))
    assert said(result, "a.x0 was given 69, but is 0 after initialisation")


@pytest.mark.parametrize("name", ["p.u", "p.u.start", "p.u:start"])
def test_an_inputs_start_value_is_there_when_initialisation_begins(tmp_path, name):
    done = driveline_fmu.run(saved(tmp_path, probe(2, "starts_at_input"), "p.fmu"), overrides={name: "3"})
    assert done.results["p.x"][[0, -1]] == pytest.approx([3, 6])


@pytest.mark.parametrize(
    ("source", "outer", "value", "warning"),
    [
        ("b.twice", {}, 2, "a.x0 is both bound and connected: the connection from b.twice wins"),
        ("k", {"k": 7}, 7, "a.x0 is both bound and connected: the connection from k wins"),
        ("k", {}, 5, "a.x0 is both bound and connected: the binding wins"),
    ],
)
def test_a_parameter_both_bound_and_connected(tmp_path, source, outer, value, warning):
    parts = component("a", binding({"x0": 5}), x="output") + component("b")
    top = system("top", parts, connection(source, "a.x0"), binding(outer) if outer else "", k="parameter")
    result = run(saved(tmp_path, package(top)))
    assert result["a.x"][0] == value and said(result, warning)


@both_versions
def test_an_fmu_that_ends_the_run_has_finished(tmp_path, version):
    top = system("top", component("a", source="e.fmu", x="output") + component("b", x="output"))
    path = saved(tmp_path, package(top, {"e.fmu": probe(version, "ends")}))
    done = driveline_fmu.run(path, overrides={"a.u": 1, "b.u": 2}, step=0.1, interval=0.4, out=tmp_path / "out")
    assert done.results["time"].tolist() == [0, 0.4, 0.6]
    assert (done.results["a.x"][-1], done.results["b.x"][-1]) == pytest.approx((0.6, 1.2))
    assert "a asked to end the run at t = 0.6 s, before the stop time." in done.warnings
    assert "error" not in json.loads((tmp_path / "out" / "summary.json").read_text())


def test_a_python_fmu_ends_the_run_by_returning_false(tmp_path):
    result = run(saved(tmp_path, python_fmu("self.y = t + h\n        if t > 0.25: return False"), "m.fmu"))
    assert said(result, "m asked to end") and result["time"][-1] == pytest.approx(0.35, abs=0.051)


@both_versions
def test_model_exchange_finds_state_and_time_events(tmp_path, version):
    result = run(saved(tmp_path, ball(version), "b.fmu"), step=0.2, stop_time=0.8)
    landing = math.sqrt(0.2)
    heights = [1 - 5 * t**2 if t < landing else 5 * (t - landing) * (2 * landing - t) for t in result["time"]]
    assert result["b.h"] == pytest.approx(heights, abs=1e-5)
    assert result["b.ticks"] == [0, 0, 1, 2, 3]


@both_versions
def test_model_exchange_in_a_package_takes_changing_inputs(tmp_path, version):
    parts = component("a", binding({"u": 10, "x0": 10})) + component("b", source="b.fmu", v="output")
    wires = connection("a.x", "b.push") + connection("b.ticks", "b.n_in")
    result = run(saved(tmp_path, package(system("top", parts, wires), {"b.fmu": ball(version)})))
    assert result["b.v"] == pytest.approx([n * (n - 1) / 20 for n in range(11)], abs=1e-5)  # push is held over a step


@both_versions
def test_model_exchange_ends_or_fails_by_itself(tmp_path, version):
    path = saved(tmp_path, ball(version), "b.fmu")
    result = run(path, values={"b.last": 0.33})
    assert (result["time"][-1], result["b.h"][-1]) == pytest.approx((0.33, 1 - 5 * 0.33**2), abs=1e-5)
    with pytest.raises(SimulationError, match=r"b failed at t = 0\.[23] s: .*Derivatives returned error"):
        run(path, values={"b.floor": 0.5})


def test_a_bare_structure_with_its_resources_beside_it(tmp_path):
    (tmp_path / "resources").mkdir()
    saved(tmp_path / "resources", probe(), "p.fmu")
    top = system("top", component("a", binding({"u": 2}), "resources/p.fmu", x="output"))
    path = saved(tmp_path, ssd(top).encode(), "rig.ssd")
    assert driveline_fmu.run(path, out=tmp_path / "out").results["a.x"][-1] == pytest.approx(2)
    assert run(tmp_path / "out" / "rig.ssp")["a.x"][-1] == pytest.approx(2)
    assert driveline_fmu.sweep(path, vary={"a.u": [3]}, workers=1).columns["final.a.x"] == pytest.approx([3])


def test_a_unit_in_brackets(tmp_path):
    top = system("top", component("a", binding({"x0": (2, "m")}), x="output [m]"))
    path = saved(tmp_path, package(top, {"p.fmu": probe(unit="[m]", defined=False)}))
    assert run(path)["a.x"][0] == 2
    assert driveline_fmu.run(path, overrides={"a.x0": "30 mm"}).results["a.x"][0] == pytest.approx(0.03)


@pytest.mark.parametrize("kind", ["local", "constant"])
def test_the_connectors_of_ssp_2(tmp_path, kind):
    parts = component("a", binding({"gain": 4}), twice=kind) + component("b", y="output")
    top = system("top", parts, connection("a.twice", "b.u") + connection("b.y", "seen"), seen="local")
    result = run(saved(tmp_path, package(top)))
    assert result["b.y"][0] == result["seen"][0] == 8


def test_a_step_written_as_a_fraction(tmp_path):
    time = driveline_fmu.run(saved(tmp_path, probe(), "p.fmu"), step="1/60").results["time"]
    assert time == pytest.approx([n / 60 for n in range(61)], abs=1e-12)


def test_nothing_to_record_is_warned_of(tmp_path):
    assert said(run(saved(tmp_path, package(system("top", component("a"))))), "no output to record")


def test_too_many_components_are_refused_before_any_is_unpacked(tmp_path, monkeypatch):
    labels, unpack = [], Workspace.unpack
    monkeypatch.setattr(Workspace, "unpack", lambda *arguments: labels.append(arguments[2]) or unpack(*arguments))
    with pytest.raises(InputError, match="limit of 2000 elements"):
        run(saved(tmp_path, package(system("top", "".join(component(f"c{n}") for n in range(2001))))))
    assert labels == ["rig.ssp"]
