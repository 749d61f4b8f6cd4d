import pickle
import tracemalloc

import numpy as np
import pytest

from driveline_fmu.errors import InputError
from driveline_fmu.io.results import Results, Spool
from driveline_fmu.io.results_file import ResultsFile, safe_cell

NAMES = ["chassis.speed", "matrix[1,2]"]
DATA = np.random.default_rng(1).normal(size=(1300, 2)) * [1e-9, 1e9]


def test_every_way_back_gives_the_exact_numbers(tmp_path):
    table, spool = ResultsFile(tmp_path / "results.csv", NAMES), Spool(most_in_memory=1000)
    for block in np.array_split(np.column_stack([np.arange(1300) / 10, DATA]), 3):
        table.add(block)
        spool.append(block)
    lines = (tmp_path / "results.csv").read_text().splitlines()
    assert lines[0] == 'time,chassis.speed,"matrix[1,2]"'
    assert np.array_equal(np.loadtxt(lines[1:], delimiter=",")[:, 1:], DATA)
    spooled = Results(["time", *NAMES], spool.column)
    for results in (spooled, Results.read(tmp_path), pickle.loads(pickle.dumps(spooled))):
        assert results.names == ["time", *NAMES]
        assert np.array_equal(results["time"], np.arange(1300) / 10)
        assert np.array_equal(results.to_numpy()[NAMES[1]], DATA[:, 1])
        assert np.array_equal(results.to_pandas()[NAMES], DATA)


def test_values_that_are_not_finite_are_written_too(tmp_path):
    ResultsFile(tmp_path / "results.csv", NAMES).add(np.array([[0, np.nan, -np.inf]]))
    assert (tmp_path / "results.csv").read_text().splitlines()[1:] == ["0.0,nan,-inf"]


def test_a_long_run_is_not_held_in_memory():
    spool, block = Spool(most_in_memory=2**20), np.zeros((500, 100))
    tracemalloc.start()
    for _ in range(20):
        spool.append(block)
    assert len(spool.column(7)) == 10_000
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20 * block.nbytes / 2


def test_a_misspelt_name_gets_the_nearest():
    results = Results(["time", *NAMES], Spool().column)
    with pytest.raises(InputError, match=r"Did you mean 'chassis\.speed'"):
        results["chasis.speed"]
    assert results.get("absent") is None


def test_results_that_a_spreadsheet_saved_again(tmp_path):
    (tmp_path / "results.csv").write_text("time;a.b\n0;1,5\n0,1;2,5E-03\n", encoding="utf-8-sig")
    assert Results.read(tmp_path)["a.b"].tolist() == [1.5, 0.0025]


def test_paths_that_cannot_be_used(tmp_path):
    with pytest.raises(InputError, match="no file"):
        Results.read(tmp_path)
    with pytest.raises(InputError, match="Cannot write"):
        ResultsFile(tmp_path, NAMES)


def test_text_cannot_become_a_formula():
    for text in ("=1+1", " @SUM(A1)", "-2+3", "+cmd|x", "\t=1", "-inf"):
        assert safe_cell(text) == f"'{text}"
    for text in ("open", "-1.5e3", "a=b", ""):
        assert safe_cell(text) == text
