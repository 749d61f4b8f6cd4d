from pathlib import Path

import fmpy
import pytest
from lxml import etree
from support.foreign import component, package, run, saved, system
from support.tools import each_of

from driveline_fmu.components import COMPONENTS
from driveline_fmu.errors import SimulationError
from driveline_fmu.files import unzipped, zipped
from driveline_fmu.fmi.check import check
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.fmi.export.reference import FOLDER

BAKED = {
    "a.shaft.stiffness": 5e3,
    "a.shaft.damping": 1.0,
    "rod[1].inertia": 0.5,
    "gears": 5,
    "gear": 3,
    "b.torque": 9.0,
}


@each_of(COMPONENTS)
def test_every_fmu_passes_with_nothing_skipped(tmp_path, name):
    report = check(saved(tmp_path, build_fmu(COMPONENTS[name]), f"{name}.fmu"))
    assert report.with_status("fail") + report.with_status("skip") == []


def test_the_reference_of_a_copy_in_a_package_undoes_its_start_values(tmp_path):
    baked = build_fmu(COMPONENTS["Gearbox"], BAKED)
    report = check(saved(tmp_path, package(system("top", component("gearbox")), {"p.fmu": baked})))
    statuses = {finding.test: finding.status for finding in report.findings if finding.subject == "gearbox"}
    assert (statuses["reference"], statuses["rollback"]) == ("pass", "pass")
    schema = Path(fmpy.__file__).parent / "ssp/schema/SystemStructureParameterValues.xsd"
    etree.XMLSchema(file=schema).assertValid(etree.fromstring(unzipped(baked)[f"{FOLDER}/example.ssv"]))


def test_a_reference_made_with_other_parameters_is_caught(tmp_path):
    members = unzipped(build_fmu(COMPONENTS["Gearbox"]))
    members[f"{FOLDER}/example.ssv"] = members[f"{FOLDER}/example.ssv"].replace(b'"3.0"', b'"3.02"')
    report = check(saved(tmp_path, zipped(members), "Gearbox.fmu"))
    assert [finding.test for finding in report.with_status("fail")] == ["reference"]


def test_our_fmus_failures_reach_the_master_and_not_stderr(tmp_path, capfd):
    path = saved(tmp_path, build_fmu(COMPONENTS["Gearbox"]), "gearbox.fmu")
    with pytest.raises(SimulationError, match=r"^gearbox failed at t = 0 s: ratio\[1\]"):
        run(path, values={"gearbox.ratio[1]": 0})
    assert capfd.readouterr().err == ""
