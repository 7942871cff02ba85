"""`livecam watch` with four 1080p15 cameras, which are films that it plays in real time."""

import json
import os
import subprocess
import tempfile
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import psutil

from livecam.cli.console import print_table
from scripts.benchmark import tools
from scripts.footage.yard import TAKE, Yard

YARD = Yard(2, int(os.environ.get("LIVECAM_SEED", 1)), rate=15)
TAKES = 12
# The encoding, and for each camera one in how many ten-second takes has a visit.
CASES = {
    "Idle": ("quality", (99,) * 4),
    "Idle, constant bit rate": ("bit-rate", (99,) * 4),
    "A visit every 20 to 60 s at each": ("quality", (2, 3, 4, 6)),
    "All four at once, every 30 s": ("bit-rate", (3,) * 4),
}
_LOADING_SECONDS = 12


class _Receiver(BaseHTTPRequestHandler):
    def log_message(self, *_) -> None:
        pass

    def do_POST(self) -> None:
        title = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"]
        self.server.alerts.append((title.partition(":")[0], time.time()))
        self.send_response(200)
        self.end_headers()


def _watched(films: list[Path], folder: Path) -> tuple[list, float, float]:
    """The alerts, the share of one core, and the peak of memory."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Receiver) as server:
        server.alerts = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        lines = ["port = 0", f'notify = "json://127.0.0.1:{server.server_port}"']
        for number, film in enumerate(films):
            lines += [f"[cameras.{number}]", f"source = '{film}'"]
        (folder / "farm.toml").write_text("\n".join(lines))
        command = [*tools.LIVECAM, "watch", folder / "farm.toml"]
        with psutil.Popen(command, stderr=subprocess.DEVNULL) as child:
            time.sleep(_LOADING_SECONDS)
            before, peak = sum(child.cpu_times()[:2]), 0.0
            seconds = TAKE * TAKES - _LOADING_SECONDS
            for _ in range(10 * seconds):
                peak = max(peak, tools.megabytes(child))
                time.sleep(0.1)
            load = (sum(child.cpu_times()[:2]) - before) / seconds
            time.sleep(10)
            child.terminate()
        server.shutdown()
    return server.alerts, load, peak


def row(title: str) -> tuple:
    encoding, everies = CASES[title]
    films = [YARD.film("visit", YARD.cast(6), TAKES, every, encoding) for every in everies]
    with tempfile.TemporaryDirectory() as folder:
        alerts, load, peak = _watched([path for path, _ in films], Path(folder))
        rows = json.loads(Path(folder, "sightings/sightings.json").read_text())
    names, delays = [], []
    for number, (_, crossings) in enumerate(films):
        own = [one for one in rows if one["camera"] == str(number)]
        for true in crossings:
            if one := next(
                (x for x in own if x["start"] < true.end and x["end"] > true.start), None
            ):
                names.append(one["brand"] and one["brand"] == true.brand)
                came = datetime.fromisoformat(one["clock_start"]).timestamp()
                came += true.start - one["start"]
                later = (at - came for camera, at in alerts if camera == str(number))
                delays.append(min((delay for delay in later if delay > -2), default=np.inf))
    return (
        title,
        f"{len(names)} of {sum(len(crossings) for _, crossings in films)}",
        len(rows) - len(names),
        f"{names.count(True)} / {names.count(False)}",
        len(alerts),
        f"{np.median(delays):.1f} / {max(delays):.1f}" if delays else "",
        f"{load:.0%}",
        f"{peak:.0f}",
    )


def measure() -> None:
    header = "Case", "Found", "Extra", "Named right / wrong", "Alerts", "Delay, median / most, s"
    print_table("Four cameras", (*header, "Of one core", "MB"), [row(title) for title in CASES])
