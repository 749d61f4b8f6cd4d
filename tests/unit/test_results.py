import pickle
import tracemalloc

import numpy as np
import pytest

from driveline_fmu.errors import InputError
from driveline_fmu.io import results as results_module
from driveline_fmu.io.recording import MemoryRecorder, ResultsWriter, safe_cell
from driveline_fmu.io.results import Results

NAMES = ["chassis.speed", "matrix[1,2]"]
DATA = np.random.default_rng(1).normal(size=(1300, 2)) * [1e-9, 1e9]


def record(recorder):
    reused = np.empty(2)
    for step, row in enumerate(DATA):
        reused[:] = row
        recorder.add(step * 0.1, reused)


def test_every_way_back_gives_the_exact_numbers(tmp_path):
    with ResultsWriter(tmp_path / "results.csv", NAMES) as writer:
        record(writer)
    record(memory := MemoryRecorder(NAMES))
    lines = (tmp_path / "results.csv").read_text().splitlines()
    assert lines[0] == 'time,chassis.speed,"matrix[1,2]"'
    assert lines[4].startswith("0.3,")
    assert np.array_equal(np.loadtxt(lines[1:], delimiter=",")[:, 1:], DATA)
    for results in (
        writer.results(),
        memory.results(),
        Results.read(tmp_path),
        pickle.loads(pickle.dumps(writer.results())),
    ):
        assert results.names == ["time", *NAMES]
        assert np.array_equal(results["time"], np.arange(1300) / 10)
        assert np.array_equal(results.to_numpy()[NAMES[1]], DATA[:, 1])
        assert np.array_equal(results.to_pandas()[NAMES], DATA)


def test_ctrl_c_keeps_the_rows_so_far(tmp_path):
    with pytest.raises(KeyboardInterrupt), ResultsWriter(tmp_path / "results.csv", NAMES) as writer:
        writer.add(0, [np.nan, -np.inf])
        raise KeyboardInterrupt
    assert (tmp_path / "results.csv").read_text().splitlines()[1:] == ["0.0,nan,-inf"]


def test_ctrl_c_during_a_write_neither_loses_nor_repeats_rows(tmp_path, monkeypatch):
    def interrupt_once(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(results_module.Spool, "write", interrupt_once)
    with pytest.raises(KeyboardInterrupt), ResultsWriter(tmp_path / "results.csv", NAMES) as writer:
        record(writer)
    for results in (writer.results(), Results.read(tmp_path)):
        assert np.array_equal(results[NAMES[0]], DATA[:512, 0])


def test_a_long_run_is_not_held_in_memory(tmp_path):
    row = np.zeros(100)
    tracemalloc.start()
    with ResultsWriter(tmp_path / "results.csv", [f"x{i}" for i in range(100)]) as writer:
        for step in range(10_000):
            writer.add(step, row)
    assert len(writer.results()["x7"]) == 10_000
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10_000 * row.nbytes / 2


def test_a_misspelt_name_gets_the_nearest():
    results = MemoryRecorder(NAMES).results()
    with pytest.raises(InputError, match=r"Did you mean 'chassis\.speed'"):
        results["chasis.speed"]
    assert results.get("absent") is None


def test_results_that_a_spreadsheet_saved_again(tmp_path):
    (tmp_path / "results.csv").write_text("time;a.b\n0;1,5\n0,1;2,5E-03\n", encoding="utf-8-sig")
    assert Results.read(tmp_path)["a.b"].tolist() == [1.5, 0.0025]


def test_paths_that_cannot_be_used(tmp_path):
    with pytest.raises(InputError, match="no file"):
        Results.read(tmp_path)
    with pytest.raises(InputError, match="Cannot write"), ResultsWriter(tmp_path, NAMES):
        pass


def test_text_cannot_become_a_formula():
    for text in ("=1+1", " @SUM(A1)", "-2+3", "+cmd|x", "\t=1", "-inf"):
        assert safe_cell(text) == f"'{text}"
    for text in ("open", "-1.5e3", "a=b", ""):
        assert safe_cell(text) == text
