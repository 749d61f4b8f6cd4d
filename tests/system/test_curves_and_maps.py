"""Curves and maps: in a part's equations, in system files and files of their own, and in every form of model."""

import math

import numpy as np
import pytest
import tomli_w
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator
from support.model_exchange import simulate
from support.native import HERE, stored
from support.rig import Rig

from driveline_fmu import InputError, Simulation, SystemBuilder, build, export_fmu, modes, run, sweep
from driveline_fmu.components import Motor
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.fmi.master.ssp_reader import open_system
from driveline_fmu.fmi.package.one_piece import as_wired
from driveline_fmu.modelling import Mechanical, axis, flange, signal, table
from driveline_fmu.modelling.table import Lookup, packed
from driveline_fmu.system.settings import Values, as_in_a_file
from driveline_fmu.system.system import load_system


class Fan(Mechanical):
    """A load with a map of its drag."""

    a = flange()
    drag = table("N.m", [[0, 0], [1000, 100]], "Drag", axis("speed", "rad/s"), axis("pitch", "1"), at_least=0)
    pitch = signal("1", "Pitch of the blades", 0.5)

    def equations(self):
        self.add_body(1.0, self.a.speed)
        self.add_torque(-self.drag(self.a.speed, self.pitch), self.a.speed, work="heat")


def fan(**values):
    return SystemBuilder("fan", stop_time=2).add("fan", Fan, {"a.torque": 50}, **values)


def values_of(tmp_path, **tables):
    (path := tmp_path / "rig.toml").write_text(tomli_w.dumps({"format": 2} | tables), "utf-8")
    system = load_system(path)
    return Values(system.layout, system.settings)


def motor(**values):
    return SystemBuilder("motor", stop_time=0.01).add("motor", "Motor", inertia=1e9, **values)


points = st.lists(st.integers(-500, 500), min_size=2, max_size=40, unique=True).map(sorted)


@settings(max_examples=60)
@given(points, points, st.floats(-600, 600), st.floats(-600, 600))
def test_a_map_is_read_as_scipy_reads_it(xs, ys, x, y):
    grid = np.random.default_rng(0).normal(size=(len(xs), len(ys)))
    cells = packed(xs, ys, grid.ravel())
    inside = np.clip(x, xs[0], xs[-1]), np.clip(y, ys[0], ys[-1])
    assert Lookup.of(cells, cells[0])(x, y) == pytest.approx(RegularGridInterpolator((xs, ys), grid)(inside), abs=1e-9)


@settings(max_examples=60)
@given(points, st.floats(-5000, 5000))
def test_a_curve_with_a_period_closes_on_itself(xs, x):
    values = np.random.default_rng(0).normal(size=len(xs))
    cells = packed(xs, [0], values)
    assert Lookup.of(cells, cells[0])(x, period=1001) == pytest.approx(np.interp(x, xs, values, period=1001), abs=1e-9)


# At a pitch of 0.5 the drag is the speed. The points are uneven, so that the search has to work.
SPEEDS = [0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89]
DRAG = [[speed, pitch, speed * (0.5 + pitch)] for pitch in (0, 1) for speed in SPEEDS]


@pytest.mark.parametrize(
    ("drag", "native", "speed"),
    [
        ({}, False, 500 * (1 - math.exp(-0.2))),
        ({"drag": "20 N.m"}, False, 60),
        ({"drag": [[0, 0], ["3000 rpm", 100 * math.pi]]}, False, 50 * (1 - math.exp(-2))),
        ({"drag": DRAG}, False, 50 * (1 - math.exp(-2))),
        pytest.param({"drag": DRAG}, True, 50 * (1 - math.exp(-2)), marks=pytest.mark.tools),
    ],
)
def test_an_own_part_takes_a_number_a_curve_or_a_map(drag, native, speed):
    assert run(fan(**drag), native=native).results["fan.a.speed"][-1] == pytest.approx(speed, rel=1e-5)


@pytest.mark.tools
@pytest.mark.parametrize("native", [False, True])
def test_a_package_keeps_its_tables(tmp_path, native):
    build(fan(drag=DRAG), out=tmp_path)
    done = run(next(tmp_path.glob("*.ssp")), native=native, overrides={"fan.a.torque": 25})
    assert done.results["fan.a.speed"][-1] == pytest.approx(25 * (1 - math.exp(-2)), rel=1e-5)
    done = run(next(tmp_path.glob("*.ssp")), native=native, overrides={"fan.drag": 20})
    assert done.results["fan.a.speed"][-1] == pytest.approx(60)


@pytest.mark.tools
@pytest.mark.parametrize("native", [False, True])
def test_a_host_scales_a_table_by_its_peak_and_saves_its_state(tmp_path, native):
    losses = {"speed": [0, 1000], "torque": [0, 100], "values": [[100, 300], [300, 500]]}
    source = motor(loss=losses, initial_speed=500).save(tmp_path / "motor.toml")
    path = export_fmu(source, tmp_path / "Motor.fmu", native=native, platforms=HERE if native else None)[0]
    with Rig(path, {"loss": 1000.0, "torque_request": 50.0}) as rig, Rig(path, initialise=False) as other:
        rig.step(1e-3)
        other.fmu.setFMUstate(other.fmu.deSerializeFMUstate(rig.fmu.serializeFMUstate(rig.fmu.getFMUstate())))
        other.time = rig.time
        other.step(1e-3)
        assert [each["electrical_power"] for each in (rig, other)] == pytest.approx([25_600] * 2)


@pytest.mark.tools
def test_model_exchange_reads_the_points_that_a_host_sets():
    curve = {"points": 3, "curve[1].torque": 100.0, "curve[2].torque": 150.0, "curve[3].torque": 200.0}
    values = curve | {"initial_speed": 100.0, "inertia": 0.5}  # the torque is 50 + speed / 2
    rows, _ = simulate("Engine", values, {"throttle": [(0, 1)], "clutch": [(0, 1)]}, 0.5)
    assert rows["speed"][-1] == pytest.approx(200 * math.exp(0.5) - 100, rel=1e-3)


@pytest.mark.parametrize("native", [False, pytest.param(True, marks=pytest.mark.tools)])
def test_a_simulation_takes_another_table_at_a_reset_only(native):
    with Simulation(fan(), native=native) as simulation:
        for drag, speed in ((DRAG, 50 * (1 - math.exp(-2))), (20, 60)):
            simulation.reset(overrides={"fan.drag": drag})
            assert simulation.run().results["fan.a.speed"][-1] == pytest.approx(speed, rel=1e-5)
        simulation.reset()
        with pytest.raises(InputError, match="a table is fixed"):
            simulation["fan.drag"] = DRAG


def test_a_sweep_does_not_flatten_a_table():
    with pytest.raises(InputError, match="is a table, which a number would replace"):
        sweep(fan(drag=DRAG), vary={"fan.drag": "+-10%"}, samples=2)


def test_settings_can_be_written_back_as_a_file_would_give_them():
    curve = [[100.0 + 10 * n, 150.0 + n % 3] for n in range(40)]
    system = load_system(fan(drag=DRAG).add("engine", "Engine", curve=curve))
    written = [as_in_a_file(system.layout, name, system.settings[name]) for name in ("fan.drag", "engine.points")]
    assert written == [{"fan.drag": sorted(DRAG)}, {"engine.curve": curve}]


@pytest.mark.tools
def test_fmus_that_are_compiled_as_they_are_wired_keep_their_tables(tmp_path):
    starts = {"inertia": 1e9, "initial_speed": 50.0, "torque_request": 10.0, "loss": 300.0}
    cells = {"loss:table": packed([0, 100], [0], [100, 300])}
    (path := tmp_path / "Motor.fmu").write_bytes(build_fmu(Motor, starts | cells))
    with open_system(path) as opened:
        whole = as_wired(opened, "Whole").fmu("Whole", 1e-3, 1.0, platforms=HERE, sources=False, model_exchange=False)
    with Rig(stored(whole)) as rig:
        assert rig["Motor.electrical_power"] == pytest.approx(700)


@pytest.mark.tools
def test_a_car_goes_through_ten_gears():
    ratios = [3.72 * 0.86**n for n in range(10)]
    done = run("m3-e30", native=True, overrides={"gearbox.ratio": ratios}, stop_time=70)
    assert set(done.results["gearbox.engaged_gear"]) >= set(range(1, 10))
    assert done.summary["energy_residual"] < 5e-3


def test_modes_see_the_slope_of_a_table():
    rig = fan(drag=[[-100, 0], [100, 400]]).shaft("spring", "fan.a", "ground", stiffness=100)
    assert modes(rig).modes[0].damping_ratio == pytest.approx(0.1, rel=1e-3)


GRID = [["speed [rpm] \\ torque [N.m]", 20, 100, 280], [1000, 0.8, 0.88, 0.7], [3000, 0.9, 0.96, 0.94]]
TRIPLES = [[row[0], torque, value] for row in GRID[1:] for torque, value in zip(GRID[0][1:], row[1:], strict=True)]
IN_PER_CENT = [[row[0], *(round(100 * value) for value in row[1:])] for row in GRID[1:]]


def text_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("text", "mapping"),
    [
        (text_of(GRID), {}),
        (text_of(GRID, ";").replace("0.", "0,"), {}),
        (text_of([["Nm / rpm", *(row[0] for row in GRID[1:])], *list(zip(*GRID, strict=True))[:0:-1]]), {}),
        (text_of([["Efficiency [%]"], GRID[0], *IN_PER_CENT]), {}),
        (text_of([["", "20 N.m", "100 N.m", "280 N.m"], *([f"{r[0]} rpm", *r[1:]] for r in GRID[1:])]), {}),
        (text_of([[0, *GRID[0][1:]], *IN_PER_CENT]), {"rows": "rpm", "columns": "torque [N.m]", "values": "%"}),
        (text_of([["", "torque [N.m]"], ["speed [rpm]", *GRID[0][1:]], *GRID[1:]]), {}),
        (text_of([["rpm", "Nm", "eff"], *TRIPLES]), {}),
        (text_of([["speed [rpm]", "torque [N.m]", "efficiency"], *TRIPLES[::-1]]), {}),
        (text_of([["n", "M", "eta"], *TRIPLES]), {"speed": "n [rpm]", "torque": "M [Nm]", "efficiency": "eta"}),
    ],
)
def test_a_map_is_read_from_a_grid_or_three_columns(tmp_path, text, mapping):
    (tmp_path / "map.csv").write_text(text, "utf-8")
    given = {"file": "map.csv"} | mapping if mapping else "map.csv"
    efficiency = values_of(tmp_path, motor={"type": "Motor", "efficiency": given}).table("motor.efficiency")
    assert [efficiency(rpm * math.pi / 30, torque) for rpm, torque, _ in TRIPLES] == pytest.approx(
        [value for *_, value in TRIPLES]
    )


def test_a_workbook_and_a_curve_are_read_too(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "map.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(GRID):
            sheet.write_row(number, 0, row)
    (tmp_path / "2013 cell.csv").write_text("charge [%],voltage [V]\n100,400\n0,300\n", "utf-8")
    parts = {
        "motor": {"type": "Motor", "efficiency": "map.xlsx"},
        "pack": {"type": "Battery", "voltage": "2013 cell.csv"},
    }
    values = values_of(tmp_path, **parts)
    assert values.table("motor.efficiency")(2000 * math.pi / 30, 60) == pytest.approx(0.885)
    assert values.table("pack.voltage")(0.25) == pytest.approx(325)


@pytest.mark.parametrize(
    ("given", "text", "message"),
    [
        ([[0, 0.9], [0, 0.8]], "", "speed must rise from point to point, but point 2 is at 0 rad/s"),
        ([[0, 1, 0.9], [0, 2, 0.8], [1, 1, 0.9]], "", "has a hole at speed 1 rad/s and torque 2 N.m"),
        ([[0, 1, 0.9], [0, 1, 0.8]], "", "has two values at speed 0 rad/s and torque 1 N.m"),
        ([[0, 0.9], [1, 92]], "", "is 92 at speed 1 rad/s: it must be above 0 and at most 1. If it is in %"),
        ([[0, 0.9], [1, math.nan]], "", "not a finite number"),
        ([0.9, 0.8], "", "must be a number, a file's name, or points as"),
        ([], "", "must be a number, a file's name, or points as"),
        ({"speed": [1, 2], "torque": [1, 2], "values": [[1, 1], [1]]}, "", "values needs a row of 2 numbers"),
        ("other.csv", "", "there is no file"),
        ("map.csv", text_of([*GRID[:2], [3000, 0.9, "", 0.9]]), "map.csv, line 3: the map has a hole under 100"),
        ("map.csv", text_of([*GRID[:2], [3000, 0.9, "x", 0.9]]), "map.csv, line 3: 'x'"),
        ("map.csv", text_of([*GRID, GRID[1][:1] + GRID[2][1:], [4000, 1, 1, 1]]), "speed must rise"),
        ("map.csv", text_of([["", 20, 100, 280], *GRID[1:]]), "the grid's corner must say what runs down"),
    ],
)
def test_a_bad_table_is_refused_by_name(tmp_path, given, text, message):
    (tmp_path / "map.csv").write_text(text, "utf-8")
    with pytest.raises(InputError, match=r"motor\.efficiency|map\.csv") as error:
        values_of(tmp_path, motor={"type": "Motor", "efficiency": given})
    assert message in str(error.value)


def test_an_engine_keeps_every_point_of_a_long_curve():
    speeds = np.linspace(100, 600, 201)
    torques = 200 + 20 * (-1) ** np.arange(201)
    rig = SystemBuilder("dyno", stop_time=0.5)
    rig.add("engine", "Engine", curve=np.column_stack([speeds, torques]), throttle=1, clutch=1, initial_speed=100)
    results = run(rig, overrides={"engine.curve[3].torque": 500}, interval=1e-3).results
    torques[2], firing = 500, results["engine.speed"] < 680
    expected = np.interp(results["engine.speed"], speeds, torques)
    assert results["engine.speed"][-1] > 600
    assert results["engine.torque"][firing] == pytest.approx(expected[firing], rel=1e-6)


@pytest.mark.tools
def test_a_twelve_speed_gearbox_has_a_name_for_each_ratio():
    rig = SystemBuilder("lorry", stop_time=0.1)
    rig.add("box", "Gearbox", ratio=[15 / n for n in range(1, 13)], gear=11, initial_speed=100)
    assert run(rig).results["box.b.speed"][-1] == pytest.approx(100 * 11 / 15)
    done = run(rig, native=True, overrides={"box.ratio[11]": 4})
    assert done.results["box.b.speed"][-1] == pytest.approx(25)
    speeds = sweep(rig, vary={"box.ratio[11]": [2, 4]}, native=True, workers=1).columns["final.box.b.speed"]
    assert speeds == pytest.approx([50, 25])


def test_an_override_can_add_gears_and_they_take_the_common_efficiency():
    system = load_system(SystemBuilder("box").add("box", "Gearbox", efficiency=0.9))
    system, overrides = system.shaped_by(ten := {"box.ratio": "[10,9,8,7,6,5,4,3,2,1]"}).split(ten)
    assert [overrides["box.gears"].value, system.settings["box.efficiency[10]"].value] == [10, 0.9]


def converter(pump, turbine, curve):
    sides = {"a.inertia": 1e9, "b.inertia": 1e9, "initial_speed": pump, "initial_slip": pump - turbine}
    results = run(SystemBuilder("c", stop_time=1e-3).add("c", "TorqueConverter", sides, curve=curve)).results
    return results["c.pump_torque"][-1], results["c.turbine_torque"][-1]


def test_a_converter_takes_a_long_curve_with_speed_ratios_above_one():
    curve = [*([n / 20, 10 + n / 2, 2 - n / 18] for n in range(19)), [1.5, 20, 1], [2, 10, 0.9]]
    assert converter(100, 85, curve) == pytest.approx((1e4 / 18.5**2, 1e4 / 18.5**2 * 19 / 18))
    assert converter(100, 200, curve) == pytest.approx((-100, -90))


@settings(max_examples=40)
@given(st.integers(-24, 24))
def test_a_converter_with_an_overrun_makes_no_energy_and_has_no_jump(step):
    curve = {"points": 3, "curve[2].speed_ratio": 0.9, "curve[2].torque_ratio": 1.0, "curve[3].speed_ratio": 2.0}
    curve |= {"curve[3].k_factor": 8.0, "curve[3].torque_ratio": 0.6, "a.inertia": 1e9, "b.inertia": 1e9}
    found = []
    for angle in (step * math.pi / 24 - 1e-8, step * math.pi / 24 + 1e-8):
        pump, turbine = 300 * math.cos(angle), 300 * math.sin(angle)
        with Rig("TorqueConverter", curve | {"initial_speed": pump, "initial_slip": pump - turbine}) as rig:
            found.append((rig["pump_torque"], rig["turbine_torque"]))
        assert found[-1][0] * pump - found[-1][1] * turbine >= -1e-6
    assert found[0] == pytest.approx(found[1], abs=1e-2)


def test_a_listed_map_may_be_longer_than_its_parameters():
    row = {"speed": 300, "efficiency": [0.7, 0.75, 0.8, 0.84, 0.87, 0.89, 0.9, 0.9, 0.95]}
    rig = motor(initial_speed=300, torque_request=85, map_torque=list(range(10, 100, 10)), map_row=[row])
    assert run(rig).results["motor.electrical_power"][-1] == pytest.approx(300 * 85 / 0.925)


def test_a_listed_map_with_a_hole_is_refused():
    with pytest.raises(InputError, match="a row of 3 numbers"):
        load_system(motor(map_torque=[10, 20, 30], map_row=[{"speed": 100, "efficiency": [0.9, 0.9]}]))


def test_the_zeros_on_the_edges_of_a_map_of_efficiency_make_no_loss():
    grid = {"speed": [0, 200], "torque": [-100, 0, 100], "values": [[0, 0, 0], [0.9, 0, 0.9]]}
    results = run(motor(efficiency=grid, initial_speed=90, torque_request=10)).results
    assert results["motor.electrical_power"][-1] == pytest.approx(1000)


@pytest.mark.parametrize(
    ("speeds", "torques", "at", "loss"),
    [
        ([0, 400], [0, 100], (-100, 50), 1150),
        ([0, 400], [-100, 100], (100, -50), 1050),
        ([0, 400], [-100, 100], (-100, 50), 1050),
        ([-400, 400], [0, 100], (100, -50), 950),
        ([-400, 400], [-100, 100], (-100, -50), 850),
    ],
)
def test_a_map_of_losses_is_mirrored_into_the_quadrants_that_it_lacks(speeds, torques, at, loss):
    grid = [[speed, torque, 1000 + speed + torque] for speed in speeds for torque in torques]
    power = run(motor(loss=grid, initial_speed=at[0], torque_request=at[1])).results["motor.electrical_power"][-1]
    assert power == pytest.approx(at[0] * at[1] + loss)
