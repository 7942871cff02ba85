"""A folder of 50,000 made-up sightings: its pages, and counting it again; and a week's memory."""

import re
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import psutil

from livecam.archive import publishing
from livecam.cli.console import print_table
from scripts.benchmark import tools
from scripts.footage import season

SIGHTINGS = 50_000
PAGES = "/", "/?day=all", "/?day=all&page=1500", "/?day=all&camera=gate&name=Case+IH", "/areas"
DAY = 86_400


def _seconds(address: str, path: str, **form: object) -> float:
    body = urlencode(form).encode() if form else None
    began = time.perf_counter()
    with urlopen(Request(address + path, body, {"Origin": address})) as answer:
        answer.read()
    return time.perf_counter() - began


def pages(folder: Path) -> None:
    command = [*tools.LIVECAM, "serve", folder, "--port", "0"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        address = next(filter(None, (re.search(r"http\S+", line) for line in child.stderr)))[0]
        _seconds(address, "/")

        def times(path: str, **form: object) -> str:
            return f"{max(_seconds(address, path, **form) for _ in range(3)):.3f}"

        busy = [times(path) for path in PAGES]
        while child.cpu_percent(1) > 20:
            pass
        rows = [(path, times(path), slow) for path, slow in zip(PAGES, busy, strict=True)]
        rows.append(("Rename, and the page", times("/sightings/9", action="rename", name="A"), ""))
        began = time.perf_counter()
        _seconds(address, "/areas", camera="gate", kind="line", name="a", points="0.4,0,0.4,1")
        while b"Counting again" in urlopen(f"{address}/state").read():
            time.sleep(0.1)
        rows.append(("Move a line: 12,500 visits", f"{time.perf_counter() - began:.1f}", ""))
        megabytes = tools.megabytes(child)
        child.terminate()
    header = "Request", "Slowest of 3, s", "While the tables are written"
    print_table(f"{SIGHTINGS:,} sightings, {megabytes:.0f} MB", header, rows)


def week(folder: Path) -> None:
    megabytes = {}
    with publishing.open_folder(folder, force=False) as store:
        for sink in season.record(store, 7 * DAY, every=900):
            if (day := int(sink.log.now // DAY)) not in megabytes:
                megabytes[day] = f"{tools.megabytes(psutil.Process()):.0f}"
        count = len(publishing.rows_of(store))
    print_table(f"A week of {count} visits", ("Day", "MB"), list(megabytes.items())[1:])


def measure() -> None:
    with tempfile.TemporaryDirectory() as folder:
        week(Path(folder, "week"))
        season.fill(Path(folder, "season"), SIGHTINGS)
        with publishing.open_existing(Path(folder, "season")) as store:
            publishing.publish(store)
        pages(Path(folder, "season"))
