"""The manual's examples run, its links lead somewhere, and its reference is current."""

import re
import shlex
import shutil
from pathlib import Path

import cv2
import pytest

import livecam
from livecam.watch.config import read_config
from scripts import command_reference
from tests.support import SAMPLES, cli, encode, ffmpeg, sample
from tests.tray.trays import BEANS, class_folders, tray

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    """Those that need no camera and no server. Other tests stand in for these."""
    lines = (line for block in examples(page, "sh") for line in block.splitlines())
    split = (shlex.split(line, comments=True) for line in lines if "://" not in line)
    return [w[1:] for w in split if w[:1] == ["livecam"] and w[2:] and not w[2].isdecimal()]


@pytest.fixture
def a_users_files():
    for folder in ("season", "fleet/ours", "new-photos/fendt", "videos"):
        Path(folder).mkdir(parents=True)
    for name in ("harvest.mp4", "yard.mp4", "season/monday.mp4", "videos/a.mp4"):
        ffmpeg(f"-t 2 -i {shlex.quote(str(SAMPLES / 'field.mp4'))} -c copy {name}")
    shutil.copytree(SAMPLES, "samples")
    shutil.copytree(SAMPLES, "photos", ignore=shutil.ignore_patterns("*.mp4"))
    for name in ("yard.jpg", "new-photos/fendt/a.jpg"):
        shutil.copy(SAMPLES / "fendt.jpg", name)
    for number in range(5):
        cv2.imwrite(f"fleet/ours/{number}.jpg", sample("claas")[:, 20 * number :])
    Path("chosen.csv").write_text("file,colors\nyard.jpg,9\nphotos/claas.jpg,8\nphotos/fendt.jpg,9")
    class_folders()
    cv2.imwrite("tray.jpg", image := tray([*BEANS] * 6))
    encode([image] * 3, "tray.mp4")


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda p: p.name)
@pytest.mark.usefixtures("a_users_files")
def test_the_commands_of_a_page_run(page):
    for arguments in commands(page):
        cli(*arguments)
        if "-o" in arguments:
            assert Path(arguments[arguments.index("-o") + 1]).exists()


def test_the_python_example_runs(capsys):
    exec(
        examples(DOCS / "python.md", "python")[0].replace('"samples', f'"{SAMPLES.as_posix()}'), {}
    )
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("Fendt", "['john-deere']", "1.25", "new-holland"))


@pytest.mark.parametrize("number", [1, 2, 3])
def test_the_examples_with_other_libraries_run(number, capsys):
    ffmpeg("-t 2 -i", SAMPLES / "field.mp4", "-c", "copy", "harvest.mp4")
    exec(examples(DOCS / "python.md", "python")[number], {})
    assert "John Deere" in capsys.readouterr().out


def test_the_livery_example_is_accepted():
    Path("more.toml").write_text(examples(DOCS / "machines.md", "toml")[0])
    (machine,) = livecam.identify(
        SAMPLES / "fendt.jpg", liveries="more.toml", brands="fendt,Plum Works"
    )
    assert machine.brand == "fendt"


def test_the_settings_of_the_gate_camera_are_accepted():
    camera, *rest = examples(DOCS / "gate-camera.md", "toml")
    Path("farm.toml").write_text("".join([*rest, camera]))
    config = read_config(Path("farm.toml"))
    assert (config.page.host, len(config.notify), len(config.cameras)) == ("0.0.0.0", 1, 1)


def test_help_lists_everyday_options_first_and_the_others_in_groups():
    text = cli("run", "--help").stdout
    words = (
        "--output ",
        "--style ",
        "--help ",
        "Camera or video",
        "--start ",
        "(advanced)",
        "--seed ",
    )
    places = [text.index(word) for word in words]
    assert places == sorted(places)


def test_the_command_reference_is_current():
    assert command_reference.PAGE.read_text("utf-8") == command_reference.reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in (re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings)
