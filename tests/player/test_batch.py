"""`run` over many files."""

import shutil
from pathlib import Path

import pytest

from tests.support import PLAIN, SAMPLES, UNTOUCHED, cli, decoded, number_on, numbered_clip, refusal


@pytest.fixture(autouse=True)
def _videos(_own_folder_and_no_display):
    Path("in/day 2").mkdir(parents=True)
    numbered_clip("numbered.mp4", frames=5)
    for name in "in/a.mp4", "in/day 2/a.mp4":
        shutil.copy("numbered.mp4", name)


def saved(folder="out"):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


@pytest.mark.parametrize("jobs", ["1", "2", "5"])
def test_a_folder_is_saved_and_a_bad_file_stops_nothing(jobs):
    Path("in/broken.mp4").write_text("no video")
    shutil.copy(SAMPLES / "fendt.jpg", "in")
    done = cli("run", "in", "-o", "out", "--jobs", jobs, *UNTOUCHED, status=1)
    assert saved() == ["a-2.mp4", "a.mp4", "fendt.png"]
    assert list(map(number_on, decoded("out/a-2.mp4"))) == list(range(5))
    assert done.stderr.count("broken.mp4") == 1


@pytest.mark.parametrize("sources", [["numbered.mp4", "in/a.mp4"], ["in/*.mp4", "numbered.mp4"]])
def test_several_files(sources):
    cli("run", *sources, "-o", "out", *PLAIN)
    assert saved() == ["a.mp4", "numbered.mp4"]


def test_results_are_not_replaced_and_are_no_input_next_time():
    cli("run", "in", "-o", "in/out", *PLAIN)
    assert "--force" in refusal("run", "in", "-o", "in/out", *PLAIN)
    cli("run", "in", "-o", "in/out", "--force", *PLAIN)
    assert saved("in/out") == ["a-2.mp4", "a.mp4"]
    assert "is an input" in refusal("run", "in/a.mp4", "-o", "in", "--force", *PLAIN)


@pytest.mark.parametrize("more", [[], ["-o", "one.mp4"], ["-o", "out", "--log", "log"]])
def test_many_files_need_a_folder_and_take_no_log(more):
    refusal("run", "in", *more, *PLAIN, status=2)
    assert saved(".") == ["in", "numbered.mp4"]
