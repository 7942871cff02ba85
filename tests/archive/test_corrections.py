"""Corrections, and teaching from them."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import livecam
from livecam.archive.store import Store
from tests.archive.footage import crossing, film, listed, table, yard
from tests.support import cli, decoded, refusal, sample

VISITS = crossing("john-deere", 2, 6), crossing("claas", 12, 16), crossing("claas", 22, 26)


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    home = tmp_path_factory.mktemp("scanned")
    livecam.scan(film(home / "in/a.mp4", yard(29, *VISITS)), home / "out", clips=True)
    return home


@pytest.fixture
def video(scanned):
    shutil.copytree(scanned / "out", "out")
    return scanned / "in/a.mp4"


def rows():
    return [(row["id"], row["label"], row["corrected"]) for row in listed()]


def test_a_name_lasts_and_reaches_the_clip_and_the_report(video):
    clip = Path("out", listed()[1]["clip"])
    before = decoded(clip)
    cli("correct", "out", 2, "--name", "<b>Our Arion")
    wanted = [(1, "John Deere", False), (2, "<b>Our Arion", True), (3, "Claas", False)]
    assert rows() == wanted
    assert (listed()[1]["brand"], listed()[1]["make"]) == ("<b>Our Arion", "claas")
    assert "&lt;b&gt;Our Arion" in Path("out/report.html").read_text("utf-8")
    assert np.abs(decoded(clip)[50].astype(int) - before[50]).max() > 100
    livecam.scan(video, "out", brands="john-deere")
    assert rows() == [*wanted[:2], (3, "Unknown", False)]


def test_a_makes_name_gives_that_make_and_unknown_takes_it_away(video):
    sighting = livecam.correct("out", 1, name="deutz fahr")
    assert (sighting.brand, sighting.make, sighting.label) == ("deutz-fahr",) * 2 + ("Deutz-Fahr",)
    sighting = livecam.correct("out", 1, name="unknown")
    assert (sighting.brand, sighting.make, sighting.label) == (None, None, "Unknown")


def test_deleting_and_merging_last(video):
    cli("correct", "out", 1, "--delete")
    cli("correct", "out", 2, "--merge", 3)
    for _ in range(2):
        (row,) = listed()
        assert (row["id"], row["start"], row["end"]) == (2, approx(12, abs=1), approx(26, abs=1))
        assert row["duration"] == approx(8, abs=2)
        assert [path.name for path in Path("out/clips").iterdir()] == [Path(row["clip"]).name]
        livecam.scan(video, "out", brands="claas")
    assert livecam.correct("out", 1, name="Fendt").label == "Fendt"


@pytest.mark.parametrize("later_scan", ["misses it", "splits it"])
def test_a_correction_outlives_a_scan_that_sees_otherwise(video, later_scan):
    livecam.correct("out", 1, name="Ours")
    with Store(Path("out")) as store:
        (stored,) = store.videos().values()
        part = store.parts(stored.scan)[0]
        first, *rest = sorted(part.tracks, key=lambda visit: visit.start)
        times = np.array([[2.0, 2.8], [5.2, 6.0]])
        paths = [np.array([[time, *first.box_at(time)] for time in span]) for span in times]
        halves = [replace(first, path=path, frame=(480, 270 + n)) for n, path in enumerate(paths)]
        found = rest + (halves if later_scan == "splits it" else [])
        store.save_part(stored, 0, replace(part, tracks=found), {})
        store.save_video(stored)
    first, *rest = livecam.scan(video, "out").sightings
    assert (first.label, first.duration, len(rest)) == ("Ours", approx(4, abs=1), 2)
    assert Path("out", first.still).exists()


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8-sig"), (";", "utf-8")])
def test_an_edited_label_is_a_correction(video, separator, encoding):
    edited = table()[::-1][:2]
    edited[0]["label"] = " Śliwka\N{NO-BREAK SPACE}"
    edited[1]["label"] += "\N{NO-BREAK SPACE}\t"
    with open("out/sightings.csv", "w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, edited[0], delimiter=separator)
        writer.writeheader()
        writer.writerows(edited)
    for _ in range(2):
        livecam.scan(video, "out")
        assert rows() == [(1, "John Deere", False), (2, "Claas", False), (3, "Śliwka", True)]


def test_a_table_that_cannot_be_read_is_kept_and_says_why(video):
    edited = Path("out/sightings.csv").read_text("utf-8-sig").replace("John Deere", "Mähne")
    Path("out/sightings.csv").write_bytes(edited.encode("cp1252"))
    assert "save it as CSV UTF-8" in cli("scan", video, "-o", "out").stderr
    assert next(Path("out").glob("*-edited*")).read_bytes() == edited.encode("cp1252")


def test_wrong_corrections_are_refused(video):
    assert "no sighting 9" in refusal("correct", "out", 9, "--delete", status=2)
    assert "one sighting already" in refusal("correct", "out", 1, "--merge", 1, status=2)
    assert "--name" in refusal("correct", "out", 1, status=2)
    assert "not a folder of sightings" in refusal("correct", "nowhere", 1, "--delete")
    assert not Path("nowhere").exists()


def test_corrected_sightings_teach_their_name(video):
    assert "has been renamed" in refusal("teach", "out", "-o", "a.model")
    for id in (2, 3):
        livecam.correct("out", id, name="Our Arion")
    (report,) = livecam.teach("out", "a.model").names
    assert (report.name, report.wrong) == ("Our Arion", 0)
    assert report.named > report.photos / 2
    later = film("later.mp4", yard(18, ("claas", (1, 1200), (8, -240)), crossing("fendt", 12, 16)))
    sightings = livecam.scan(later, "later", model="a.model").sightings
    assert [one.label for one in sightings] == ["Our Arion", "Fendt"]


def test_a_video_teaches_and_is_left_out_whole():
    film("fleet/Ours/a.mp4", yard(8, crossing("fendt", 2, 6)))
    report = livecam.teach("fleet", "a.model")
    assert report.names[0].photos >= 2
    assert report.names[0].named == 0
    assert [one.label for one in livecam.identify(report.sheet)] != []
    assert [one.label for one in livecam.identify(sample("claas"), model="a.model")] == ["Claas"]
