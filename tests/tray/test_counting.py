"""Segmenting and measuring."""

import csv
import json
import math
from pathlib import Path

import cv2
import numpy as np
import pytest
from pytest import approx

import livecam
from livecam import tray as api
from livecam.tray.counting import TrayCounter
from livecam.tray.measure.geometry import MEASURES
from tests.support import cli, encode, refusal
from tests.tray.trays import BEANS, BLUE, draw, tray


def blank(level=255, size=(400, 500)):
    return np.full((*size, 3), level, np.uint8)


def star(centre, radius, turn=0.0):
    angles = turn + np.arange(10) * np.pi / 5
    reach = radius * np.resize([1, 0.42], 10)[:, None]
    return np.rint(centre + reach * np.c_[np.cos(angles), np.sin(angles)]).astype(np.int32)


@pytest.mark.parametrize("light", [0, 0.55])
@pytest.mark.parametrize(
    ("kinds", "ground"),
    [
        (["white"] * 30, (30, 30, 30)),
        (["kidney"] * 30, (240, 240, 240)),
        ([*BEANS] * 10, BLUE),
        (["white", "kidney"] * 15, (128, 128, 128)),
        (["lentil"], (240, 240, 240)),
        ([], BLUE),
    ],
)
def test_objects_are_counted_on_any_ground_under_uneven_light(kinds, ground, light):
    for zoom in (0.5, 2):
        assert api.count(tray(kinds, ground=ground, light=light, zoom=zoom)).count == len(kinds)


def test_discs_that_touch_are_split_and_a_star_is_not():
    image = blank()
    for x, y in [(60 + 58 * i + 29 * (j % 2), 60 + 50 * j) for i in range(4) for j in range(3)]:
        cv2.circle(image, (x, y), 30, (40, 40, 40), -1)
    cv2.fillPoly(image, [star((380, 280), 75)], (40, 40, 40))
    areas = sorted(one.measures["Area"] for one in api.count(image).objects)
    assert areas[:12] == approx([math.pi * 30**2] * 12, rel=0.06)
    assert len(areas) == 13


@pytest.mark.parametrize("table", [(90, 140, 180), (235, 235, 235)])
@pytest.mark.parametrize("light", [0, 0.4])
def test_a_whole_tray_may_lie_on_a_table(table, light):
    image = tray(["white"] * 20, ground=(70, 50, 40), light=light)
    assert api.count(cv2.copyMakeBorder(image, 40, 60, 80, 30, 0, value=table)).count == 20


def test_a_heap_that_fills_the_picture_is_no_tray():
    image = blank()
    for x, y in [(45 + 39 * i, 45 + 39 * j) for i in range(11) for j in range(9)]:
        cv2.circle(image, (x, y), 20, (40, 40, 40), -1)
    assert api.count(image).count == 99


def test_grains_side_by_side_are_split_by_the_size_of_the_others():
    image = blank(20)
    centres = [(40 + 60 * i, 60) for i in range(8)] + [(200, 250), (214, 256), (228, 248)]
    for centre in centres:
        cv2.ellipse(image, (centre, (16, 50), 0), (230, 230, 230), -1, cv2.LINE_AA)
    assert api.count(image).count == 11


def test_an_open_outline_is_closed_and_filled():
    image = blank()
    cv2.ellipse(image, (130, 200), (90, 120), 0, 20, 355, (0, 0, 0), 4)
    cv2.polylines(
        image,
        [np.array([(330, 110), (330, 300), (470, 300), (470, 100), (345, 100)])],
        False,
        (0, 0, 0),
        4,
    )
    areas = [one.measures["Area"] for one in api.count(image).objects]
    assert areas == approx([math.pi * 92 * 122, 144 * 204], rel=0.05)


def test_the_reference_trays_are_counted(data):
    with (data / "grains/counts.csv").open() as file:
        for row in csv.DictReader(file):
            allowed = 0.05 * row["file"].startswith("rice")
            assert api.count(data / "grains" / row["file"]).count == approx(
                int(row["count"]), rel=allowed
            ), row


def test_measures_agree_with_scikit_image_and_with_geometry():
    from skimage.measure import regionprops

    for one in api.count(tray([*BEANS] * 3, zoom=3)).objects:
        (theirs,), ours = regionprops(one.blob.mask), one.measures
        a, b = theirs.axis_major_length / 2, theirs.axis_minor_length / 2
        assert (ours["Area"], ours["Extent"]) == (theirs.area, approx(theirs.extent))
        assert (ours["MajorAxisLength"], ours["MinorAxisLength"]) == approx(
            (2 * a, 2 * b), rel=1e-3
        )
        assert ours["ConvexArea"] == approx(theirs.area_convex, rel=0.015)
        assert ours["Perimeter"] == approx(
            math.pi * (3 * (a + b) - math.sqrt((3 * a + b) * (a + 3 * b))), rel=0.02
        )


def test_the_formulas_give_the_bean_tables_own_rows(data):
    table = np.genfromtxt(data / "beans/Dry_Bean_Dataset.csv", delimiter=",", names=True)
    assert list(MEASURES) == list(table.dtype.names[:16])
    given = (
        table[name]
        for name in ("Area", "Perimeter", "MajorAxisLength", "MinorAxisLength", "ConvexArea")
    )
    for name, values in api.derived_measures(*given).items():
        np.testing.assert_allclose(values, table[name], rtol=1e-9)


def test_the_profile_ignores_place_and_size_and_tells_the_shape():
    def triangle(left, top, side):
        corners = np.array([(0, 0), (0, side), (side, side)]) + np.array([left, top])
        return api.profile(cv2.fillPoly(np.zeros((900, 900), np.uint8), [corners], 1))

    assert triangle(5, 5, 100).shape == (100,)
    assert np.array_equal(triangle(5, 5, 100), triangle(300, 70, 100))
    assert triangle(5, 5, 100) == approx(triangle(9, 9, 777), abs=0.02)
    rows, columns = triangle(5, 5, 777).reshape(2, 10, 5)
    assert rows[:, 1] == approx(np.arange(0.05, 1, 0.1), abs=0.02)
    assert (rows[:, 2] == 1).all() == (columns[:, 3] == 1).all() == np.True_
    assert api.profile(np.ones((7, 300))).reshape(20, 5).tolist() == [approx([1, 1, 0, 0, 1])] * 20


def test_the_command_saves_pictures_and_rows_in_millimetres():
    Path("in").mkdir()
    cv2.imwrite("=beans.png", image := tray(["kidney"] * 5))
    cv2.imwrite("in/large.jpg", tray(["kidney"] * 3, zoom=5))
    Path("in/broken.png").write_text("no picture")
    arguments = (
        "tray",
        "count",
        "=beans.png",
        "in",
        "-o",
        "out",
        "--scale",
        "4",
        "--profile",
        "--json",
    )
    lines = [json.loads(line) for line in cli(*arguments, status=1).stdout.splitlines()]
    assert [(line["count"], len(line["objects"]), "error" in line) for line in lines] == [
        (5, 5, False),
        (None, 0, True),
        (3, 3, False),
    ]
    with open("out/objects.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["MajorAxisLength"]) for row in rows] == approx(
        [15.5] * 5 + [77.5] * 3, rel=0.1
    )
    assert (rows[0]["file"], rows[0]["unit"], len(rows[0])) == ("'=beans.png", "mm", 129)
    assert [int(rows[0][name]) for name in ("Blue", "Green", "Red")] == approx(
        BEANS["kidney"][2], abs=14
    )
    assert (cv2.imread("out/=beans.png") != image).any(axis=2).sum() > 500
    assert "--force" in refusal(*arguments)


def test_in_video_a_tray_is_counted_again_as_soon_as_one_grain_is_added(monkeypatch):
    counted, count = [], TrayCounter.count
    monkeypatch.setattr(TrayCounter, "count", lambda *job: counted.append(1) or count(*job))
    encode([tray(["lentil"] * n, zoom=0.5) for n in [9] * 10 + [10] * 10], "in.mp4", "-crf 12")
    results = livecam.process("in.mp4", detector="off", effects="tray")
    assert [result.marks.tray.count for result in results] == [9] * 10 + [10] * 10
    assert len(counted) == 2


def test_a_few_seeds_on_a_plate_on_a_flat_table_are_no_plate():
    image, random = blank(40, (700, 700)), np.random.default_rng(0)
    cv2.circle(image, (350, 350), 300, (235, 235, 235), -1, cv2.LINE_AA)
    for place in (300, 300), (400, 320), (350, 420):
        draw(image, np.array(place, float), "lentil", random)
    assert api.count(image).count == 3
