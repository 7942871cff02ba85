import csv
import shutil
from pathlib import Path

import pytest
from pytest import approx

import livecam
from tests.archive.footage import crossing, film, table, yard
from tests.support import cli, log_lines

GATE = "gate=0.5,0,0.5,1"


def rows(name):
    with Path("out", name).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def video():
    Path("in/lane").mkdir(parents=True)
    path = "in/lane/2026-08-02_09-00-00.mp4"
    film(path, yard(7, crossing("claas", 1, 6)))
    return path


def test_lines_are_counted_remembered_and_counted_again_without_the_videos(video):
    cli("scan", "in", "-o", "out", "--line", GATE, "--zone", "=SUM(1)=0.7,0,1,1")
    (one,) = rows("crossings.csv")
    assert list(one.values())[:5] == ["1", "lane", "Claas", "gate", "in"]
    assert float(one["time"]) == approx(3.5, abs=0.4)
    assert one["clock"][:18] == "2026-08-02 09:00:0"
    assert table()[0]["zones"] == "'=SUM(1)"
    cli("scan", "in", "-o", "out")
    cli("correct", "out", "1", "--name", "Ours")
    assert list(rows("days.csv")[0].values())[:6] == ["2026-08-02", "lane", "Ours", "1", "1", "0"]
    shutil.rmtree("in")
    cli("scan", "in", "-o", "out", "--line", "gate=0.5,1,0.5,0")
    assert [row["direction"] for row in rows("crossings.csv")] == ["out"]
    cli("scan", "-o", "out", "--ignore", "0,0,1,1")
    assert table() == rows("crossings.csv") == rows("days.csv") == []
    (back,) = livecam.scan([], "out", no_areas=True).sightings
    assert (back.id, back.label) == (1, "Ours")


def test_a_run_counts_as_it_goes_and_agrees_with_its_folder(video):
    more = "--log", "log", "--record-sightings", "out", "--no-window"
    done = cli("run", video, "--line", GATE, "--ignore", "0,0,0.35,1", *more)
    assert "Line gate: 1 in, 0 out" in done.stderr
    lines = log_lines("log")
    (logged,) = (one for line in lines for one in line["crossings"])
    (stored,) = rows("crossings.csv")
    assert float(stored["time"]) == approx(logged["time"], abs=0.1)
    shown = [line["time"] for line in lines if line["machines"]]
    assert float(table()[0]["start"]) == approx(shown[0], abs=0.2)
    assert shown[0] > 2.5


def test_an_ignored_machine_is_not_recorded(video):
    cli("run", video, "--ignore", "0,0,1,1", "--record-sightings", "out", "--no-window")
    assert table() == list(Path("out/clips").iterdir()) == []
