"""Build the wheel, install it away from the checkout, and use it there. Needs only Python.

python3 scripts/check_install.py [PYTHON...]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# What each command must say. They run in a folder that holds a copy of the samples.
USES = {
    "--version": "livecam 0.",
    "identify samples/fendt.jpg": "Fendt",
    "demo --duration 2": "John Deere",
    "scan samples -o seen --force": "Claas",
    "quantize samples/claas.jpg -k auto -o small.png --force": "dB",
    "study samples/claas.jpg -o study.html --force": "Saved",
    "tray count samples/claas.jpg": "Count",
}


class Install:
    def __init__(self, python: str, home: Path) -> None:
        self.home, self.tools = home, home / "venv" / ("Scripts" if os.name == "nt" else "bin")
        hidden = "DISPLAY", "WAYLAND_DISPLAY", "PYTHONPATH", "LIVECAM_WEIGHTS"
        self.environment = {name: x for name, x in os.environ.items() if name not in hidden}
        self.environment["XDG_CACHE_HOME"] = str(home / "cache")
        subprocess.run([python, "-m", "venv", home / "venv"], check=True)

    def run(self, tool: str, *arguments: object, **variables: str) -> str:
        command = [self.tools / tool, *map(str, arguments)]
        environment = self.environment | variables
        done = subprocess.run(
            command, cwd=self.home, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{tool} {arguments} failed:\n{done.stdout}{done.stderr}")
        return done.stdout + done.stderr

    def use(self, commands: list[str], **variables: str) -> None:
        for command in commands:
            said = self.run("livecam", *command.split(), **variables)
            if USES[command] not in said:
                sys.exit(f"livecam {command} did not say {USES[command]!r}:\n{said}")

    def package(self) -> Path:
        return Path(self.run("python", "-c", "import livecam; print(*livecam.__path__)").strip())


def check(python: str, home: Path) -> None:
    install = Install(python, home)
    install.run("pip", "wheel", "--no-deps", "-w", "wheel", ROOT)
    install.run("pip", "install", *(home / "wheel").iterdir())
    package = install.package()
    assert package.is_relative_to(home)
    assert (package / "py.typed").exists()
    shutil.copytree(package / "samples", home / "samples")
    install.use(list(USES))
    asking = {"_LIVECAM_COMPLETE": "complete_bash", "COMP_WORDS": "livecam qu", "COMP_CWORD": "1"}
    assert install.run("livecam", **asking).split() == ["quantize"]

    install.run("pip", "install", "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    # A file in each cache folder's place makes the install unwritable, even for root.
    for folder in {path.parent / "__pycache__" for path in package.rglob("*.py")}:
        shutil.rmtree(folder, ignore_errors=True)
        folder.touch()
    install.use(list(USES)[:3], HF_HUB_OFFLINE="1")
    print("The wheel and the git URL work on", install.run("python", "--version").strip())


if __name__ == "__main__":
    for python in sys.argv[1:] or [sys.executable]:
        with tempfile.TemporaryDirectory() as folder:
            check(python, Path(folder).resolve())
