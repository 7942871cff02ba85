"""Set up `.venv` if need be, then run the demo or the tests. Needs nothing but Python.

python3 scripts/start.py demo [OPTIONS]
python3 scripts/start.py test [PYTEST OPTIONS]
python3 scripts/start.py lint
"""

import os
import platform
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# onnxruntime has no build for a later Python, and for an Intel Mac none after 3.13.
IS_INTEL_MAC = (sys.platform, platform.machine()) == ("darwin", "x86_64")
VERSIONS = ("3.13",) if IS_INTEL_MAC else ("3.14", "3.13")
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


def suitable_python() -> list[str]:
    """The command for this Python if it will do, or else for another that is installed."""
    if "{}.{}".format(*sys.version_info[:2]) in VERSIONS:
        return [sys.executable]
    for version in VERSIONS:
        command = ["py", f"-{version}"] if os.name == "nt" else [f"python{version}"]
        with suppress(OSError, subprocess.CalledProcessError):
            subprocess.run([*command, "--version"], check=True, capture_output=True)
            return command
    sys.exit(f"livecam needs Python {' or '.join(VERSIONS)}. Install that, and run this again.")


def install(extras: str) -> None:
    """Installs again only when pyproject.toml has changed."""
    stamp, wanted = HOME / f"installed{extras}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    python = None if has_suitable_venv() else suitable_python()
    print("Installing livecam into .venv (a minute or two, once)", file=sys.stderr, flush=True)
    if python:
        subprocess.run([*python, "-m", "venv", "--clear", HOME], check=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "-q", "-e", f".{extras}"], cwd=ROOT, check=True)
    stamp.write_bytes(wanted)


def has_suitable_venv() -> bool:
    with suppress(OSError, subprocess.CalledProcessError):
        said = subprocess.check_output([PYTHON, "--version"], text=True)
        return said.split()[1].rpartition(".")[0] in VERSIONS
    return False


def main() -> int:
    task, *options = sys.argv[1:] or [""]
    if task not in TASKS:
        sys.exit(__doc__)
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
