"""Outside programs that some tests need."""

import os
import shutil

import pytest


def missing(reason):
    """Skip with the reason. In CI fail instead, since a skipped test proves nothing."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(program, *others):
    """The path of `program`, or else of one of the `others` that do its job."""
    return next(filter(None, map(shutil.which, (program, *others))), None) or missing(f"needs `{program}` on the PATH")


def each_of(names):
    """Parametrises `name`. The four mechanisms are in the quick tests, and any other part is in the slow ones."""
    quick = ("Gearbox", "GearMesh", "RevoluteJoint", "Differential")
    return pytest.mark.parametrize(
        "name", [n if n in quick else pytest.param(n, marks=pytest.mark.tools) for n in names]
    )
