import stat
import zipfile

import pytest
from support.foreign import archive, component, package, probe, probe_description, saved, ssd, system

from driveline_fmu.errors import InputError
from driveline_fmu.fmi.master.ssp_reader import open_system

SSD = "SystemStructure.ssd"
TOP = system("top", component("a"))


@pytest.fixture
def refusal(tmp_path):
    def refusal(content):
        with pytest.raises(InputError) as caught, open_system(saved(tmp_path, content)):
            pass
        return str(caught.value)

    return refusal


@pytest.mark.parametrize("name", ["../out", "a/../../out", "..\\out", "C:/out", "{}/out"])
def test_paths_that_escape(refusal, tmp_path, name):
    bad = archive((name.format(tmp_path), "x"))
    assert "escape" in refusal(bad)
    assert "rig.ssp/p.fmu holds" in refusal(package(TOP, {"p.fmu": bad}))
    assert not (tmp_path / "out").exists()


def test_symbolic_links(refusal):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert "symbolic link" in refusal(archive((link, "target")))


def test_two_files_of_one_name(refusal):
    assert "two different files" in refusal(archive((SSD, "one"), (f"./{SSD}", "two")))


@pytest.mark.parametrize("source", ["https://example.invalid/p.fmu", "file://{}/p.fmu", "{}/p.fmu", "%2e%2e/p.fmu"])
def test_sources_outside_the_archive(refusal, tmp_path, source):
    saved(tmp_path, probe(), "p.fmu")
    source = source.format(tmp_path)
    for element in (component("a", source=source), component("a", f'<ParameterBinding source="{source}"/>')):
        assert "is not followed" in refusal(package(system("top", element)))


def test_a_model_identifier_that_is_a_path(refusal):
    assert "not a plain file name" in refusal(probe(edit=('modelIdentifier="Probe"', 'modelIdentifier="../../Probe"')))


@pytest.mark.parametrize("doctype", ['[<!ENTITY e "x">]', '[<!ENTITY e SYSTEM "secret.txt">]', 'SYSTEM "other.dtd"'])
def test_xml_entities(refusal, doctype):
    head = f"<!DOCTYPE d {doctype}>"
    assert "entity" in refusal(package(TOP, {SSD: head + ssd(TOP)}))
    assert "entity" in refusal(probe(files={"modelDescription.xml": head + probe_description()}))
    assert "entity" in refusal(probe(3, files={"sources/buildDescription.xml": head + "<d/>"}))


def test_broken_files(refusal):
    whole = archive((SSD, ssd(TOP)))
    for content in (b"", b"text", whole[:-30], whole[:60] + bytes(20) + whole[80:]):
        assert "truncated or damaged" in refusal(content)
    assert "not well-formed XML" in refusal(archive((SSD, ssd(TOP)[:-9])))
    assert "neither an SSP package nor an FMU" in refusal(archive((f"folder/{SSD}", ssd(TOP))))
    assert "p.fmu has no modelDescription.xml" in refusal(package(TOP, {"p.fmu": archive(("a", ""))}))


def test_the_size_limit_counts_nested_archives_together(refusal, monkeypatch):
    monkeypatch.setenv("DRIVELINE_MAX_UNPACKED_MB", "3")
    big = probe(files={"zeros": bytes(2 * 2**20)})
    assert "limit of 3 MB" in refusal(package(system("top", component("a") + component("b")), {"p.fmu": big}))


def test_nesting_and_multiplication_are_limited(refusal):
    def uses(name, source):
        return component(name, source=source, attributes='type="application/x-ssp-definition"')

    assert "limit of 16 levels" in refusal(package(system("top", uses("again", SSD))))
    tenfold = {
        f"{n}.ssd": ssd(system("s", "".join(uses(f"c{i}", f"{n + 1}.ssd") for i in range(10)))) for n in range(9)
    }
    tenfold["9.ssd"] = ssd(system("s", ""))
    assert "limit of 2000 elements" in refusal(package(system("top", uses("a", "0.ssd")), tenfold))
