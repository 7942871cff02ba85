"""`run --record-sightings`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx

import livecam
from livecam.cli import main
from livecam.machines.tracking import joining
from tests.archive.footage import RATE, crossing, film, listed, yard
from tests.support import (
    cli,
    decoded,
    ffmpeg,
    probe,
    program,
    refusal,
    running,
    squared_error,
    wait_for,
)

RECORD = "--no-window", "--record-sightings", "out"


def clip_lengths(stream="v"):
    clips = sorted(Path("out/clips").iterdir(), key=os.path.getmtime)
    return [float(probe(clip, stream)["duration"]) for clip in clips]


def seconds_listed():
    return sum(row["duration"] for row in listed())


def test_only_visits_are_recorded_with_pre_roll_and_sound():
    film("silent.mp4", yard(40, crossing("john-deere", 8, 12), crossing("claas", 28, 32)))
    ffmpeg("-i silent.mp4 -f lavfi -i sine -c:v copy -shortest yard.mp4")
    cli("run", "yard.mp4", *RECORD, "--view", "original", "--no-hud")
    rows = listed()
    assert [(row["brand"], row["start"], row["end"]) for row in rows] == [
        ("john-deere", approx(8, abs=1), approx(12, abs=1)),
        ("claas", approx(28, abs=1), approx(32, abs=1)),
    ]
    assert clip_lengths() == approx([11, 11], abs=1.5)
    assert clip_lengths("a") == approx(clip_lengths(), abs=0.15)
    pre_roll = decoded(f"out/{rows[1]['clip']}")[:20, :150]
    assert squared_error(pre_roll, yard(1)[0][:150]) < 100


def test_recording_pauses_while_a_machine_is_parked():
    way = (3, -240), (6, 480), (60, 480), (63, 1200)
    cli("run", film("yard.mp4", yard(70, ("fendt", *way))), *RECORD)
    assert [(row["brand"], row["moved"]) for row in listed()] == [("fendt", True)]
    assert clip_lengths() == approx([35, 8.5], abs=2)


def test_a_live_source_gets_the_wall_clock_and_a_second_run_adds_to_the_folder():
    cli("run", film("first.mp4", yard(8, crossing("claas", 2, 6))), *RECORD)
    film("second.mp4", yard(9, ("john-deere", (0, 400), (9, 600))))
    os.mkfifo("pipe")
    with running("run", "pipe", *RECORD) as child:
        send = "-v error -re -stream_loop 1 -i second.mp4 -c copy -y -f mpegts pipe"
        subprocess.run([program("ffmpeg"), *send.split()], check=True)
        assert child.wait(60) == 0
    earlier, live = sorted(listed(), key=lambda row: row["file"])
    assert (earlier["brand"], live["brand"]) == ("claas", "john-deere")
    assert live["clock_start"] < live["clock_end"]
    assert len(decoded(f"out/{live['clip']}")) > 10


def test_a_machine_that_comes_soon_after_another_has_its_pre_roll():
    video = film("yard.mp4", yard(24, crossing("john-deere", 4, 8), crossing("claas", 13, 17)))
    cli("run", video, *RECORD, "--view", "original", "--no-hud")
    second = listed()[1]
    assert second["brand"] == "claas"
    assert len(decoded(f"out/{second['clip']}")) / RATE > second["duration"] + 5.5


def test_after_a_kill_the_table_has_the_visit_up_to_then():
    film("yard.mp4", yard(5, ("john-deere", (0, 470), (5, 490))))
    os.mkfifo("pipe")
    send = "-v quiet -re -stream_loop -1 -i yard.mp4 -c copy -y -f mpegts pipe"
    with (
        running("run", "pipe", *RECORD) as child,
        subprocess.Popen([program("ffmpeg"), *send.split()]) as sender,
    ):
        try:
            wait_for(lambda: Path("out/sightings.json").exists() and seconds_listed() > 11)
        finally:
            child.kill()
            sender.kill()
        child.wait()
    assert seconds_listed() > 11
    assert livecam.correct("out", listed()[0]["id"], name="Ours").label == "Ours"


def test_it_stops_with_a_whole_clip_before_the_disk_is_full(monkeypatch, capsys):
    film("yard.mp4", yard(20, ("claas", (0, 300), (20, 700))))
    disk, asked = shutil.disk_usage("."), iter(range(20, -99, -1))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk._replace(free=next(asked) * 10**9))
    monkeypatch.setattr("gc.freeze", lambda: None)
    with pytest.raises(SystemExit, match="1"):
        main(["run", "yard.mp4", *RECORD])
    assert "nearly full" in capsys.readouterr().err
    assert clip_lengths() == approx([6], abs=1)
    assert listed()[0]["brand"] == "claas"


def test_visits_that_have_left_memory_are_all_listed(monkeypatch):
    monkeypatch.setattr(joining, "JOINABLE_TRACKS", 1)
    monkeypatch.setattr("gc.freeze", lambda: None)
    film("yard.mp4", yard(62, *(crossing("claas", t, t + 4) for t in range(4, 60, 12))))
    with pytest.raises(SystemExit, match="0"):
        main(["run", "yard.mp4", *RECORD])
    assert [row["start"] for row in listed()] == approx(range(4, 60, 12), abs=1)


def test_it_needs_the_detector():
    video = film("yard.mp4", yard(1))
    assert "detector" in refusal("run", video, *RECORD, "--detector", "off", status=2)
    assert not Path("out").exists()
