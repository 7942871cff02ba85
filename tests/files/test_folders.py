import logging
import os
import shutil
import sys
from pathlib import Path

import cv2
import pytest

import livecam
from livecam.files.folders import files_among
from tests.support import SAMPLES, cli, numbered, refusal


def make(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def listed(*paths):
    return [path.as_posix() for path in files_among(paths, {".jpg"})]


def test_system_folders_and_other_files_are_skipped_with_a_word(caplog):
    make("p/10.jpg", "p/2.JPG", "p/._2.jpg", "p/notes.txt", "p/a.dng", "p/b.dng")
    make("p/@eaDir/2.JPG/t.jpg", "p/$Recycle.Bin/a.jpg", "p/.Trashes/a.jpg", "p/x/__MACOSX/a.jpg")
    with caplog.at_level(logging.INFO, "livecam"):
        assert listed("p") == ["p/2.JPG", "p/10.jpg"]
    assert caplog.messages == [
        "Skipped files of other kinds: 3 (.dng, .txt); folders: 3 ($Recycle.Bin, @eaDir, __MACOSX)"
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_linked_folders_are_followed_once_and_never_upwards():
    make("p/real/a.jpg", "disk/b.jpg", "beside/c.jpg")
    links = {"p/again": "real", "p/card": "../disk", "disk/back": "../p", "p/up": ".."}
    for link, target in links.items():
        os.symlink(target, link)
    assert listed("p") == ["p/real/a.jpg", "p/card/b.jpg"]


def test_wildcards_are_expanded_where_no_shell_did():
    make("[2026]/10.jpg", "[2026]/9.jpg", "[2026]/a.png")
    assert listed("[2026]/*.jpg") == ["[2026]/9.jpg", "[2026]/10.jpg"]
    with pytest.raises(livecam.SourceError, match=r"\*.gif does not exist"):
        listed("*.gif")


COMMANDS = [("quantize",), ("identify",), ("tray", "count")]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_users_picture_in_the_output_folder_is_an_input(command):
    Path("p/best").mkdir(parents=True)
    for name in "p/1.png", "p/best/1.png":
        cv2.imwrite(name, numbered(len(name)))
    before = Path("p/best/1.png").read_bytes()
    assert "is an input" in refusal(*command, "p", "-o", "p/best", "--force")
    assert Path("p/best/1.png").read_bytes() == before


@pytest.mark.parametrize("output", ["p/marked", "p"])
@pytest.mark.parametrize("command", COMMANDS)
def test_results_among_the_inputs_are_not_read_next_time(command, output):
    Path("p").mkdir()
    shutil.copy(SAMPLES / "claas.jpg", "p")
    for _ in range(2):
        done = cli(*command, "p", "-o", output, "--force", "--json")
        assert len(done.stdout.splitlines()) == 1
    assert "own results: 1" in done.stderr
