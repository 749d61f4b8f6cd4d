"""System files and packages' recipes of earlier formats, as those of today."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from driveline_fmu.errors import InputError
from driveline_fmu.files import models_folder
from driveline_fmu.io.toml_file import TomlFile, read_toml
from driveline_fmu.system.model_files import SYSTEM_FORMAT, check_format


def format_1_base() -> Path:
    """Format 1 holds values only, for the layout in this file."""
    return models_folder() / "format-1-car.toml"


def migrated_file(file: TomlFile) -> TomlFile:
    has_types = any(isinstance(raw, dict) and "type" in raw for raw in file.data.values())
    if check_format(file, SYSTEM_FORMAT, unstated=SYSTEM_FORMAT if has_types else 1) > 1:
        return file
    if has_types:
        raise InputError(f"{file.where('format')}: a file that gives its parts a type needs format = {SYSTEM_FORMAT}.")
    return replace(file, data={"base": str(format_1_base())} | file.data)


def migrated_recipe(recipe: dict[str, Any]) -> dict[str, Any]:
    if recipe["format"] == 1:
        layout = {key: raw for key, raw in read_toml(format_1_base()).data.items() if key != "format"}
        # Its start came from simpler equations. Within this share, such a value was not edited.
        recipe = recipe | {"layout": layout, "start_slack": 0.05, "maneuver": recipe["maneuver"]}
    if "maneuver" in recipe:
        recipe["maneuver"].pop("tolerance", None)
    return {"times": {}, "suppliers": {}, "ties": [], "start_slack": 0.0} | recipe
