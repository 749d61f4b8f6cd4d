"""Tells the files that we wrote from anyone else's, by their content, so that it holds for those of any release."""

import csv
import json
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

_OUR_TOOL = b'generationTool="driveline-fmu'
_OUR_NUMBER = re.compile(r"-?\d+\.(0|\d*[1-9])|-?[\d.]+e[-+]?\d+|nan|-?inf")  # a float in its shortest digits
_LOOK = 4096  # bytes
MAT_HEADER = b"MATLAB 5.0 MAT-file, written by driveline-fmu"
_OF_VIBRATION = re.compile(r"(gear,mode,)?frequency,(damping_ratio|gain,phase)\b|speed,(mode,frequency,|.+\.order_)")
_OF_VERDICTS = re.compile(r"part,quantity,peak,|signal,(range,mean,count|level,time|cycles,)")


def is_our_file(path: Path) -> bool:
    try:
        return path.is_file() and _is_ours(path)
    except (OSError, ValueError, LookupError, csv.Error, ElementTree.ParseError, zipfile.BadZipFile):
        return False


def _is_ours(path: Path) -> bool:
    if path.suffix in (".fmu", ".ssp"):
        with zipfile.ZipFile(path) as archive:
            repacked = any(entry.date_time != zipfile.ZipInfo().date_time for entry in archive.infolist())
            with archive.open("modelDescription.xml" if path.suffix == ".fmu" else "SystemStructure.ssd") as member:
                _, root = next(ElementTree.iterparse(member, ["start"]))
            return not repacked and root.get("generationTool", "").startswith("driveline-fmu")
    if path.suffix == ".json":
        summary = json.loads(path.read_bytes())
        return isinstance(summary, dict) and {"format", "step"} <= summary.keys()
    if path.suffix == ".csv":
        return _holds_results(path)
    if path.suffix == ".html":
        return b">Made by driveline-fmu " in path.read_bytes()
    with path.open("rb") as file:
        start = file.read(_LOOK)
    if path.suffix == ".ssv":
        return re.search(rb'SystemStructureParameterValues" version="1.0" name="[^"]*">\n  <ssv:', start) is not None
    return _OUR_TOOL in start or start.startswith((b"# Written by driveline ", b"// Written by driveline ", MAT_HEADER))


def _holds_results(path: Path) -> bool:
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        names, first = next(rows, ["time"]), next(rows, [])
    if _OF_VIBRATION.match(",".join(names)) or _OF_VERDICTS.match(",".join(names)):
        return any(is_our_file(path.with_name(name)) for name in ("linear.mat", "report.html"))
    named_by_us = all("." in name for name in names[1:]) or is_our_file(path.with_name("summary.json"))
    return names[:1] == ["time"] and named_by_us and all(map(_OUR_NUMBER.fullmatch, first))
