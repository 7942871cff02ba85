"""Photos as people take them: with other things in view, and not always fit to count."""

import csv
import json

import cv2
import numpy as np
import pytest
from pytest import approx

import livecam
from livecam import tray as api
from scripts.training.seeds import things
from tests.support import cli, encode, refusal, sample
from tests.tray.trays import BEANS, draw, tray


def with_thing(image, make, length, seed=0):
    """Below the seeds, on more of the same ground."""
    image = cv2.copyMakeBorder(image, 0, 200, 0, 0, cv2.BORDER_CONSTANT, value=image[5, 5].tolist())
    thing = make(np.random.default_rng(seed))
    size = length, min(180, round(length * len(thing) / thing.shape[1]))
    thing = cv2.resize(thing, size, interpolation=cv2.INTER_AREA)
    under = image[-190:, 100:][: size[1], : size[0]]
    under[:] = (under + (255 * thing[..., :3] - under) * thing[..., 3:]).clip(0, 255)
    return image


@pytest.mark.parametrize(
    ("make", "length", "kind"),
    [
        (things.ruler, 520, "other"),
        (things.color_card, 240, "other"),
        (things.label, 260, "other"),
        (things.coin, 90, "coin"),
    ],
)
def test_a_ruler_a_card_a_label_or_a_coin_is_set_aside(make, length, kind):
    image = with_thing(tray(["white", "kidney"] * 12), make, length)
    tally = api.count(image)
    assert (tally.count, tally.doubt) == (24, None)
    assert [one.kind for one in tally.set_aside] == [kind]
    assert tally.set_aside[0].box[:2] == approx([100, len(image) - 190], abs=15)


def test_a_coin_gives_the_scale():
    cv2.imwrite("with.png", with_thing(tray(["kidney"] * 9), things.coin, 90))
    cv2.imwrite("without.png", tray(["kidney"] * 9))
    line = json.loads(cli("tray", "count", "with.png", "--coin", 22.5, "--json").stdout)
    assert (line["unit"], line["scale"]) == ("mm", approx(4, rel=0.02))
    assert np.mean([one["MajorAxisLength"] for one in line["objects"]]) == approx(15.7, rel=0.05)
    assert "0 whole coins" in refusal("tray", "count", "without.png", "--coin", 22.5)
    assert "not both" in refusal("tray", "count", "with.png", "--coin", 9, "--scale", 4, status=2)


def test_thousands_of_tiny_grains_are_counted():
    image, random = np.full((1820, 1820, 3), 30, np.uint8), np.random.default_rng(0)
    for place in np.ndindex(90, 90):
        draw(image, 20.0 * np.array(place) + 20, (11, 7, (220, 225, 230)), random)
    assert api.count(image).count == approx(8100, rel=0.01)


def heap():
    """Balls in three layers, each darker towards its edge."""
    image, random = np.full((500, 600, 3), 225, np.uint8), np.random.default_rng(0)
    for centre in random.normal((300, 250), 70, (420, 2)).astype(int).tolist():
        for radius in range(15, 0, -1):
            shade = np.array([90, 160, 205]) * (1 - 0.55 * (radius / 15) ** 4)
            cv2.circle(image, centre, radius, shade.tolist(), -1, cv2.LINE_AA)
    return image


def test_a_count_that_cannot_be_trusted_says_why_wherever_it_is_shown():
    pictures = {
        "good.png": (tray([*BEANS] * 8), None),
        "heap.png": (heap(), "on top of each other"),
        "shaken.png": (cv2.GaussianBlur(tray([*BEANS] * 8), (0, 0), 8), "blurred"),
        "tractor.png": (sample(), "not plain"),
    }
    for name, (image, _) in pictures.items():
        cv2.imwrite(name, image)
    lines = cli("tray", "count", *pictures, "--json", "-o", "out").stdout.splitlines()
    rows = cli("tray", "count", *pictures).stdout.splitlines()[2:]
    for (_, why), line, row in zip(pictures.values(), lines, rows, strict=False):
        doubt = json.loads(line)["doubt"]
        assert why in doubt if why else doubt is None
        assert ("unsure" in row and why in row) if why else "unsure" not in row
    with open("out/objects.csv", encoding="utf-8-sig") as file:
        assert {bool(x["doubt"]) for x in csv.DictReader(file) if x["file"] == "heap.png"} == {True}
    (result,) = livecam.process(encode([heap()], "heap.mp4"), detector="off", effects="tray")
    assert "on top of each other" in result.marks.facts()[0][0]
    assert "on top of each other" in result.to_dict()["tray"]["doubt"]


def test_real_photos_are_counted(data):
    with (data / "trays/counts.csv").open() as file:
        rows = list(csv.DictReader(file))
    errors = []
    for row in rows:
        tally, known = api.count(data / "trays" / row["file"]), int(row["count"])
        errors.append(abs(tally.count - known) / max(known, 1 / 0.03))
        assert tally.count == approx(known, rel=0.25), row
    assert np.mean(np.array(errors) <= 0.03 + 1e-9) >= 0.85


def test_a_real_ruler_changes_nothing(data):
    tally = api.count(data / "cases/tray_ruler.jpg")
    assert (tally.count, len(tally.set_aside)) == (60, 1)
