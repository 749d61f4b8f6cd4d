"""The M3's first three gear ratios for the shortest time to 100 km/h."""

from scipy.optimize import differential_evolution

from driveline_fmu import Simulation

GEARS = ["gearbox.ratio[1]", "gearbox.ratio[2]", "gearbox.ratio[3]"]

with Simulation("m3-e30", maneuver="acceleration", stop_time=9, native=True, record="chassis.speed") as sim:

    def time_to_100(ratios):
        sim.reset(overrides=dict(zip(GEARS, ratios, strict=True)))
        return sim.run().summary["time_0_100"] or sim.time

    print(f"As built: {time_to_100([3.72, 2.40, 1.77]):.2f} s")
    # The time jumps where a gear change is saved, so a search that needs no slopes suits it.
    bounds = [(2.9, 4.5), (1.9, 2.8), (1.3, 1.85)]
    best = differential_evolution(time_to_100, bounds, popsize=5, maxiter=8, polish=False, seed=1)
    print(f"Best: {best.fun:.2f} s, with the ratios {best.x.round(2)}")
