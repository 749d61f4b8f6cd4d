"""The cache never serves another model, and mends what is damaged."""

import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from support.rig import Rig

from driveline_fmu.cache import cached
from driveline_fmu.fmi.export import build_fmu
from driveline_fmu.modelling import Component, output

DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "one bit": lambda content: content[:-1] + bytes([content[-1] ^ 1]),
}


def test_a_changed_class_of_the_same_name_gets_its_own_model(tmp_path):
    for rate in (2.0, 3.0):

        class Ramp(Component):
            """Rises steadily."""

            level = output("1", "The level")

            def equations(self, rate=rate):
                self.der(self.level, rate)

        (path := tmp_path / f"{rate}.fmu").write_bytes(build_fmu(Ramp))
        with Rig(path) as rig:
            rig.step(1.0)
            assert rig["level"] == pytest.approx(rate)


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_entry_is_made_anew_and_a_whole_one_is_kept(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("DRIVELINE_CACHE", str(tmp_path))
    assert [cached("key", lambda made=made: made) for made in (b"first", b"second")] == [b"first", b"first"]
    [entry] = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [cached("key", lambda made=made: made) for made in (b"third", b"fourth")] == [b"third", b"third"]


@pytest.mark.tools
@pytest.mark.parametrize("form", [[], ["--native"]], ids=["package", "native"])
def test_a_run_outlives_a_wholly_damaged_cache(form, tmp_path):
    text = 'format = 2\nstop_time = 1\n[rotor]\ntype = "Inertia"\ninertia = "2 kg.m2"\na.torque = 6\n'
    (tmp_path / "rotor.toml").write_text(text)
    for _ in range(2):
        command = [sys.executable, "-m", "driveline_fmu", "run", "rotor.toml", *form]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"DRIVELINE_CACHE": "cache"}, check=True)
        assert pd.read_csv(tmp_path / "results" / "results.csv")["rotor.speed"].iloc[-1] == pytest.approx(3)
        shutil.rmtree(tmp_path / "results")
        entries = [path for path in (tmp_path / "cache").iterdir() if path.is_file()]
        assert entries
        for path in entries:
            path.write_bytes(b"")


PROGRAMS = """
import sys
from driveline_fmu.compiler import library
from driveline_fmu.files import digest
from driveline_fmu.runtime.sources import load_model

for source in sys.argv[2:]:
    topology = load_model(source).topology
    for kind in sys.argv[1].split():
        program = getattr(library, kind)(topology)
        program = getattr(program, "program", program)
        print(source, kind, digest(repr([program.slots, program.graph.nodes, program.kernels, program.messages])))
"""


@pytest.mark.tools
@pytest.mark.parametrize(
    ("kinds", "sources"),
    [
        ("start_program_of", "sedan-8at judder"),
        ("program_of exchange_program_of", "p2-dct six-cylinder propshaft"),
    ],
)
def test_every_process_compiles_the_same_program(tmp_path, kinds, sources):
    """Processes share a cache, so one may pair its own program with kernels that another has printed."""

    def programs(seed, order):
        environment = os.environ | {"DRIVELINE_CACHE": str(tmp_path / seed), "PYTHONHASHSEED": seed}
        return sorted(
            subprocess.check_output([sys.executable, "-c", PROGRAMS, kinds, *order], env=environment).splitlines()
        )

    assert programs("1", sources.split()) == programs("2", reversed(sources.split()))


def test_a_full_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIVELINE_CACHE", str(tmp_path))
    monkeypatch.setattr("driveline_fmu.cache.CACHE_BYTES", 3500)
    (tmp_path / "notes.txt").write_bytes(bytes(5000))
    for age, key in enumerate("abc"):
        before = set(tmp_path.iterdir())
        cached(key, lambda: bytes(1000))
        os.utime(*set(tmp_path.iterdir()) - before, (age, age))
    cached("a", lambda: b"anew")
    cached("d", lambda: bytes(1000))
    assert [len(cached(key, lambda: b"anew")) for key in "acdb"] == [1000, 1000, 1000, 4]
    assert (tmp_path / "notes.txt").exists()
