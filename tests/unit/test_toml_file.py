import pytest

from driveline_fmu.errors import InputError
from driveline_fmu.io.toml_file import read_toml

TEXT = '''name = "Müller"
note = """
ramp = 1
"""
[differential]
ramp = "60°"  # power side
left.inertia = 0.02
[[phase]]
gear = 1
[[phase]]
"rod[1]" = { inertia = 2 }
'''


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, line_end):
    path = tmp_path / "car.toml"
    path.write_bytes(TEXT.replace("\n", line_end).replace("ramp = ", "ramp =\u00a0").encode(encoding))
    file = read_toml(path)
    assert (file.data["name"], file.data["differential"]["ramp"]) == ("Müller", "60°")
    assert file.where("differential", "ramp") == f"{path}, line 6"


def test_where(tmp_path):
    path = tmp_path / "car.toml"
    path.write_text(TEXT, encoding="utf-8")
    file = read_toml(path)
    assert file.where("differential", "left", "inertia").endswith("line 7")
    assert file.where("differential", "absent").endswith("line 5")
    assert file.where("phase", 1, "rod[1]", "inertia").endswith("line 11")
    assert file.where("ramp") == str(path)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ramp = “60 deg”", "curly quotes"),
        ("ratio = 3,25", "decimal point"),
        ("ramp = 60 deg # power", 'in quotes: "60 deg"'),
        ("kind = open", 'in quotes: "open"'),
        ("mass =", "missing"),
        ("mass = .5", "0.5"),
        ("a = 2", "already set"),
        (r'dyno = "C:\Users\me.csv"', "forward slashes"),
        ("ratio[1] = 3.7", "brackets in quotes"),
        ("mass: 5", "equals sign"),
        ("[engine", "Expected"),
    ],
)
def test_syntax_errors(tmp_path, line, cause):
    path = tmp_path / "car.toml"
    path.write_text(f"a = 1\n{line}\nb = 2\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"car.toml, line 2: .*{cause}"):
        read_toml(path)


def test_files_that_are_not_there_or_not_text(tmp_path):
    (tmp_path / "car.toml").write_bytes(b"PK\x03\x04")
    (tmp_path / "empty.toml").touch()
    for name, cause in [
        ("cra.toml", "mean 'car.toml'"),
        ("", "folder"),
        ("car.toml", "not text"),
        ("empty.toml", "empty"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_toml(tmp_path / name)
