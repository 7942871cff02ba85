"""Check that the dependencies have wheels for every system that we name, and that their lowest
versions run the demo. Needs uv.

python -m scripts.check_dependencies
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OLDEST, NEWEST = "3.13", "3.14"
SYSTEMS = {
    "Windows": ("x86_64-pc-windows-msvc", NEWEST),
    "Apple silicon": ("aarch64-apple-darwin", NEWEST),
    "Intel Mac": ("x86_64-apple-darwin", OLDEST),  # onnxruntime has left it.
    "Raspberry Pi OS, 64-bit": ("aarch64-manylinux_2_36", NEWEST),
}
# The font comes as a source package, which holds nothing to compile.
WHEELS_ONLY = "--only-binary", ":all:", "--no-binary", "font-roboto"
ENVIRONMENT = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}


def run(*command: object, cwd: object = None) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def uv(*arguments: object) -> str:
    return run(sys.executable, "-m", "uv", "--quiet", *arguments)


def check_wheels() -> None:
    for name, (platform, newest) in SYSTEMS.items():
        versions = sorted({OLDEST, newest})
        for version in versions:
            target = "--python-platform", platform, "--python-version", version
            uv("pip", "compile", ROOT / "pyproject.toml", *target, *WHEELS_ONLY)
        print(f"{name} has wheels for Python {' and '.join(versions)}")


def check_lowest(home: Path) -> None:
    python = home / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    uv("venv", "--python", sys.executable, home / "venv")
    lowest = "--resolution", "lowest-direct", "-r", ROOT / "pyproject.toml"
    uv("pip", "install", "--python", python, *lowest, *WHEELS_ONLY)
    uv("pip", "install", "--python", python, "--no-deps", ROOT)
    said = run(
        python,
        *["-m", "livecam", "demo", "--duration", "3", "--no-window", "-o", "demo.mp4"],
        cwd=home,
    )
    if "John Deere" not in said:
        sys.exit(f"With the lowest versions, the demo named no John Deere:\n{said}")
    print("The lowest versions run the demo")


if __name__ == "__main__":
    ENVIRONMENT.pop("PYTHONPATH", None)
    check_wheels()
    with tempfile.TemporaryDirectory() as folder:
        check_lowest(Path(folder))
