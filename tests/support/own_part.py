"""The part and the rig of docs/guides/writing-a-part.md."""

import math
import re
from pathlib import Path

GUIDE = (Path(__file__).parents[2] / "docs" / "guides" / "writing-a-part.md").read_text("utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


def written(folder, old="", new=""):
    """The rig's path. In the part's file, `new` takes the place of `old`."""
    assert old in block("python")
    folder.mkdir(exist_ok=True)
    (folder / "my_parts.py").write_text(block("python").replace(old, new), "utf-8")
    (folder / "rig.toml").write_text(block("toml"), "utf-8")
    return folder / "rig.toml"


def temperature(damping=2, thinning=40):
    """After 1 s, in closed form."""
    return 293.15 + thinning * math.log(1 + damping * 50**2 / 200 / thinning)
