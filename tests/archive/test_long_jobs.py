"""Resuming, adding to a folder, and other ways of spreading the work."""

import json
import os
import shutil
import signal
import sqlite3
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import livecam
from livecam.archive.clips import ClipStyle
from livecam.archive.publishing import open_folder, rows_of
from tests.archive.footage import contents, crossing, film, listed, table, yard
from tests.support import cli, dask_cluster, refusal, running, wait_for


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    """A folder of videos, and what an undisturbed scan of it leaves."""
    home = tmp_path_factory.mktemp("season")
    for brand in ("john-deere", "claas", "fendt"):
        film(
            home / "in" / f"{brand}.mp4",
            yard(70, *(crossing(brand, t, t + 4) for t in (8, 34, 58))),
        )
    assert len(livecam.scan(home / "in", home / "out", jobs=1).sightings) == 9
    return home / "in", listed(home / "out"), contents(home / "out")


def stopping_after(count, action):
    """A progress display that does something when this many parts are done."""
    done = []

    @contextmanager
    def progress(title, _):
        yield lambda _: title == "Scanning" and (done.append(1) or len(done) == count) and action()

    return progress, done


def same_as(season):
    found, expected = contents("out"), dict(season[2])
    assert found.keys() == expected.keys()
    del expected[Path("report.html")]  # Its links to the videos depend on where it lies.
    return all(found[name] == content for name, content in expected.items())


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_scan_that_was_ended_resumes_to_the_same_results(season, how):
    with running("scan", season[0], "-o", "out", "-j", "1") as child:
        wait_for(
            lambda: Path("out/scan.sqlite").exists() and os.stat("out/scan.sqlite").st_size > 3e5
        )
        child.send_signal(how)
        assert child.wait(30) == (130 if how == signal.SIGTERM else -how)
    progress, done = stopping_after(0, None)
    livecam.scan(season[0], "out", progress=progress)
    assert 0 < len(done) < 6
    assert same_as(season)


def test_worker_processes_give_the_same_results(season):
    livecam.scan(season[0], "out", jobs=5)
    assert same_as(season)


def test_a_cluster_gives_the_same_results_when_a_worker_is_killed(season):
    with dask_cluster() as (address, workers):
        progress, _ = stopping_after(1, lambda: threading.Timer(0.2, workers[0].kill).start())
        livecam.scan(season[0], "out", scheduler=address, progress=progress)
        assert workers[0].wait(5) == -signal.SIGKILL
        assert same_as(season)
        sightings = livecam.scan(season[0], "out", scheduler=address, clips=True).sightings
    assert all(Path("out", sighting.clip).exists() for sighting in sightings)


def test_only_what_has_changed_is_scanned_again():
    film("in/a.mp4", yard(10, crossing("john-deere", 3, 7)))
    film("in/b.mp4", yard(10, crossing("claas", 3, 7)))

    def again(**options):
        result = livecam.scan("in", "out", **options)
        return result.unchanged, [(s.file, s.brand) for s in result.sightings]

    both = [("a.mp4", "john-deere"), ("b.mp4", "claas")]
    assert [again(), again()] == [(0, both), (2, both)]
    assert again(brands="claas") == (0, [("a.mp4", None), both[1]])
    assert again() == (0, both)
    Path("in/b.mp4").rename("in/c.mp4")
    film("in/a.mp4", yard(10))
    assert again() == (1, [both[0], ("c.mp4", "claas")])
    assert len(list(Path("out/stills").iterdir())) == 2


def test_sightings_clips_and_edits_outlive_their_videos():
    film("in/a.mp4", yard(10, crossing("john-deere", 3, 7)))
    (first,) = livecam.scan("in", "out", clips=True).sightings
    Path("in/a.mp4").unlink()
    film("in/b.mp4", yard(10, crossing("claas", 3, 7)))
    Path("out/sightings.csv").write_text("my notes")
    assert "was edited" in cli("scan", "in", "-o", "out").stderr
    assert [(row["brand"], row["clip"]) for row in table()] == [
        ("john-deere", first.clip),
        ("claas", ""),
    ]
    assert [path.read_text() for path in Path("out").glob("sightings-edited*")] == ["my notes"]


def test_a_folder_in_use_or_from_a_later_release_is_refused(season):
    with open_folder(Path("out"), False):
        assert "in use" in refusal("scan", season[0], "-o", "out")
    with closing(sqlite3.connect("out/scan.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "format 99" in refusal("scan", season[0], "-o", "out")


def test_format_1_opens_whole():
    Path("out").mkdir()
    shutil.copy(Path(__file__).with_name("format-1.sqlite"), "out/scan.sqlite")
    with open_folder(Path("out"), False) as store:
        recorded, live = rows_of(store)
    assert (recorded.file, recorded.brand, recorded.moved) == (
        "cam_20260814_063000.mp4",
        "claas",
        True,
    )
    assert str(recorded.clock_start) == "2026-08-14 06:30:03"
    assert (live.file, live.brand) == ("gate.mp4", "john-deere")
    assert livecam.identify(f"out/{recorded.still}")[0].brand == "claas"


def test_a_clip_of_format_1_is_kept_with_how_it_was_made():
    Path("out/clips").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("format-1.sqlite"), "out/scan.sqlite")
    name = "clips/cam-20260814-063000-3e6a-00003.mp4"
    Path("out", name).write_text("a clip")
    note = {
        "recipe": "(5, None, 'split', None, 23)",
        "sources": [["/yard/cam_20260814_063000.mp4", 0, 9]],
    }
    with closing(sqlite3.connect("out/scan.sqlite")) as database, database:
        database.execute("INSERT INTO written VALUES (?, ?)", (json.dumps(name), json.dumps(note)))
    with open_folder(Path("out"), False) as store:
        assert rows_of(store)[0].clip == name
        style = ClipStyle(**store.written()[name]["style"])
    assert (style.colors, style.view, style.style) == (5, "split", "plain")


def test_format_1_keeps_every_row_as_it_was_when_its_videos_are_gone():
    """Visits close together, a place taken twice, and visits across a seam and two files."""
    Path("out").mkdir()
    shutil.copy(Path(__file__).with_name("format-1-day.sqlite"), "out/scan.sqlite")
    before = json.loads(Path(__file__).with_name("format-1-day.json").read_text())
    assert livecam.correct("out", 1, name="John Deere").corrected
    for old, new in zip(before, listed(), strict=True):
        assert new["confidence"] == pytest.approx(old.pop("confidence"), abs=0.05)
        assert old.items() <= new.items()
        assert Path("out", new["still"]).exists()
