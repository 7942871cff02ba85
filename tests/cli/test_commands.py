import json
import os
import pty
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

import livecam
from tests.support import (
    COMMAND,
    PLAIN,
    SAMPLES,
    cli,
    decoded,
    ffmpeg,
    log_lines,
    numbered_clip,
    refusal,
)


def test_the_demo_saves_a_clip_where_there_is_no_display_and_names_the_liveries():
    messages = cli("demo").stderr
    (clip,) = Path().glob("livecam-*.mp4")
    assert f"Named John Deere, New Holland, Fendt, Claas. Saved {clip}" in messages
    assert len(decoded(clip)) > 400


def test_the_log_has_a_line_for_each_frame():
    lines = cli(
        SAMPLES / "field.mp4",
        "--no-window",
        "--style",
        "plain",
        "--log",
        "-",
        "--start",
        "0:01",
        "--duration",
        1,
    ).stdout
    lines = [json.loads(line) for line in lines.splitlines()]
    assert [line["frame"] for line in lines] == list(range(30))
    assert [line["time"] for line in lines] == pytest.approx(
        [1 + i / 30 for i in range(30)], abs=1e-5
    )
    palette, (machine,) = lines[-1]["palette"], lines[-1]["machines"]
    assert [bool(re.fullmatch("#[0-9a-f]{6}", entry["color"])) for entry in palette] == [True] * 7
    assert sum(entry["share"] for entry in palette) == pytest.approx(1, abs=1e-3)
    assert list(machine) == [
        "id",
        "kind",
        "brand",
        "confidence",
        "candidates",
        "box",
        "paint",
        "label",
        *("make", "series", "lettering", "reason"),
    ]
    assert set(machine["paint"][:2]) < {entry["color"] for entry in palette}


def test_the_classic_detector_and_pca_are_logged():
    ffmpeg("-f lavfi -i color=blue:s=64x48,format=rgb24 -frames 1 blue.png")
    cli("blue.png", "--no-window", "--detector", "classic", "--pca", 4, "--log", "log")
    (line,) = log_lines("log")
    assert line["classic"] == {"hue": "blue", "verdict": "bizon"}
    assert line["pca"]["components"] == 4
    assert (line["machines"], len(line["palette"])) == ([], 1)


def test_a_file_gives_the_same_clip_twice():
    for name in ("a.mp4", "b.mp4"):
        cli(SAMPLES / "field.mp4", "--no-window", "--duration", 2, "-o", name)
    assert Path("a.mp4").read_bytes() == Path("b.mp4").read_bytes()


def test_identify_takes_files_and_folders_saves_copies_and_carries_on_past_a_bad_file():
    Path("bad.jpg").write_bytes((SAMPLES / "fendt.jpg").read_bytes()[:3000])
    done = cli("identify", "bad.jpg", SAMPLES, "missing.jpg", "--json", "-o", "marked", status=1)
    lines = {Path(line["file"]).stem: line for line in map(json.loads, done.stdout.splitlines())}
    assert "truncated" in lines["bad"]["error"]
    assert "No such file" in lines["missing"]["error"]
    assert lines["fendt"]["machines"] == [
        m.to_dict() for m in livecam.identify(SAMPLES / "fendt.jpg")
    ]
    assert len(lines) == len(os.listdir("marked")) + 2 == 7
    assert cv2.imread("marked/fendt.png").shape == (540, 960, 3)


def test_a_name_stays_text_in_the_table():
    shutil.copy(SAMPLES / "fendt.jpg", "[red]\x1b[2J.jpg")
    assert r"[red]\x1b[2J.jpg   Fendt" in cli("identify", "[red]\x1b[2J.jpg").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("run missing.mp4", 1, "No such file"),
        ("run notes.txt", 1, "no video"),
        ("run junk.mp4", 1, "not a video"),
        ("run empty.mp4", 1, "empty"),
        ("run song.wav", 1, "no video"),
        ("run nothing", 1, "holds no pictures"),
        ("run 57", 1, "camera 57 is not connected"),
        ("run 5000", 1, "no camera 5000"),
        ("run -k 1", 2, "colors must be a whole number from 2 to 256"),
        ("run --pca 0", 2, "PCA components"),
        ("run --crf 99", 2, "crf"),
        ("run --view sideways", 2, "--view"),
        ("run --start soon", 2, "MM:SS"),
        ("run --duration 0", 2, "more than 0"),
        ("run --size big", 2, "1280x720"),
        ("run --output-size 99999", 2, "8192"),
        ("demo --brands fend", 2, "not a known make"),
        ("demo --model missing", 1, "No such file"),
        ("identfy a.jpg", 2, "identify"),
        ("teach nothing -o a.model", 1, "sub-folder"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(arguments, status, cause):
    Path("notes.txt").write_text("Mow the lower field.\n" * 300)
    Path("junk.mp4").write_bytes(bytes(range(256)) * 20)
    Path("empty.mp4").touch()
    Path("nothing").mkdir()
    ffmpeg("-f lavfi -i sine=d=0.1 song.wav")
    assert cause in refusal(*arguments.split(), status=status)


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen([*COMMAND, numbered_clip(), *PLAIN], stderr=theirs, env=env):
        os.close(theirs)
        shown = b""
        while b"frames in" not in shown:
            shown += os.read(ours, 4096)
    assert b"100%" in shown


def test_a_reader_that_closes_the_pipe_causes_no_traceback():
    command = [*COMMAND, numbered_clip(frames=2000), *PLAIN, "--log", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        child.stdout.close()
        assert b"Error" not in child.stderr.read()


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "livecam", "run", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"cv2", "numba", "av", "onnxruntime", "numpy"}


def test_it_runs_where_no_folder_is_writable():
    shutil.copytree(
        Path(livecam.__file__).parent, "livecam", ignore=shutil.ignore_patterns("__pycache__")
    )
    for package in [path.parent for path in Path("livecam").rglob("__init__.py")]:
        (package / "__pycache__").touch()  # A file in the way stops root too.
    env = {**os.environ, "HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    assert "Compiling" in cli(SAMPLES / "fendt.jpg", *PLAIN, "-o", "a.png", env=env).stderr
    assert cv2.imread("a.png").shape == (540, 960, 3)
