"""Set up driveline-fmu in .venv, with nothing but Python and pip, and use it.

python bootstrap.py run [ARGUMENTS]     or any other `driveline` command
python bootstrap.py test [ARGUMENTS]    the tests; the arguments go to pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extra: str) -> None:
    """Once for each version of pyproject.toml."""
    version = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    stamp = ENVIRONMENT / f"installed-{version}-{extra}"
    if stamp.exists():
        return
    print("Installing into .venv, which takes a minute the first time...", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT)
    # A Python without ensurepip, as Debian's is, can still fill the environment with its own pip.
    has_pip = [PYTHON, "-m", "ensurepip", "--default-pip"]
    own_pip = subprocess.run(has_pip, capture_output=True).returncode == 0
    pip = [PYTHON, "-m", "pip"] if own_pip else [sys.executable, "-m", "pip", "--python", PYTHON]
    target = f".[{extra}]" if extra else "."
    if subprocess.run([*pip, "install", "--quiet", "--disable-pip-version-check", "-e", target], cwd=ROOT).returncode:
        sys.exit("The installation failed; pip's message is above.")
    # pip compiles what it installs, but not a project that stays in place, as this one does.
    subprocess.run([PYTHON, "-m", "compileall", "-qq", ROOT / "src"])
    stamp.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is where an older Python finds out
        sys.exit("driveline-fmu needs Python 3.11 or later.")
    if not arguments:
        sys.exit(__doc__)
    if arguments[0] == "test":
        install("test")
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", "--maxprocesses=8", *arguments[1:]], cwd=ROOT)
    install("native" if "--native" in arguments else "")
    with subprocess.Popen([PYTHON, "-m", "driveline_fmu", *arguments]) as command:
        while command.poll() is None:
            try:
                command.wait()
            except KeyboardInterrupt:  # the command has had it too, and is saving its results
                continue
    return command.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
