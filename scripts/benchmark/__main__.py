import subprocess
import sys
import tempfile
from importlib import import_module

from livecam.cli.run import SAMPLE
from scripts.benchmark import tools

PARTS = (
    *("quantize", "sweep", "pca", "stills", "tray", "naming"),
    *("files", "live", "scaling", "scan", "watch", "season"),
)

# Nothing that is timed should have to compile.
for warming in (
    "demo --no-window --duration 1 --pca 3 -o warm.mp4",
    "quantize {}/fendt.jpg -k auto -o warm.png",
):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [*tools.LIVECAM, *warming.format(SAMPLE.parent).split()],
            cwd=folder,
            capture_output=True,
            check=True,
        )

for name in sys.argv[1:] or PARTS:
    import_module(f"scripts.benchmark.{name}").measure()
