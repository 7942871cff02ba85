"""Set up `.venv` if need be, then run the demo or the tests. Needs nothing but Python.

python3 scripts/start.py demo [OPTIONS]
python3 scripts/start.py test [PYTEST OPTIONS]
python3 scripts/start.py lint
"""

import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
UNFINISHED = HOME / "unfinished"
"""Its first install failed, so it is made anew, perhaps with another Python."""
IS_INTEL_MAC = (sys.platform, platform.machine()) == ("darwin", "x86_64")
NEWEST_MINOR = 13 if IS_INTEL_MAC else 14
TASKS = {
    "demo": [["livecam", "demo"]],
    "test": [["pytest", "-n", "auto", "--maxprocesses", "4"]],
    "lint": [
        ["ruff", "check", "."],
        ["ruff", "format", "--check", "."],
        ["mypy"],
        ["scripts.check_imports"],
    ],
}


def install(extras: str) -> None:
    """Installs again only when pyproject.toml has changed."""
    stamp, wanted = HOME / f"installed{extras}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing livecam into .venv (a minute or two, once)", file=sys.stderr, flush=True)
    if not PYTHON.exists() or (UNFINISHED.exists() and Path(sys.prefix) != HOME):
        venv.create(HOME, clear=UNFINISHED.exists(), with_pip=True, symlinks=os.name != "nt")
        UNFINISHED.touch()
    subprocess.run([PYTHON, "-m", "pip", "install", "-q", "-e", f".{extras}"], cwd=ROOT, check=True)
    stamp.write_bytes(wanted)
    UNFINISHED.unlink(missing_ok=True)


def main() -> int:
    task, *options = sys.argv[1:] or [""]
    if task not in TASKS:
        sys.exit(__doc__)
    if not (3, 11) <= sys.version_info[:2] <= (3, NEWEST_MINOR):
        sys.exit(f"livecam needs Python 3.11 to 3.{NEWEST_MINOR} here. On Windows: py -3.13")
    install("" if task == "demo" else "[dev]")
    for command in TASKS[task]:
        folder = None if task == "demo" else ROOT
        if status := subprocess.call([PYTHON, "-m", *command, *options], cwd=folder):
            return status
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError:
        sys.exit("The install failed; the reason is above.")
    except KeyboardInterrupt:
        sys.exit(130)
