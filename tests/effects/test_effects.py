import csv

import cv2
import numpy as np
import pytest
from pytest import approx

import livecam
from tests.support import PLAIN, cli, decoded, encode, log_lines, running, squared_error, wait_for

CORNERS = np.array([(60, 80), (260, 80), (60, 200), (260, 200)])


def rectangle():
    image = np.full((360, 640, 3), 60, np.uint8)
    image[80:200, 60:260] = 140
    return image


def marks(source, *effects):
    return [result.marks for result in livecam.process(source, detector="off", effects=effects)]


def test_edges_and_corners_lie_where_a_rectangle_has_them():
    (found,) = marks(encode([rectangle()], "in.mp4"), "edges", "corners")
    assert np.abs(found.corners[:, None] - CORNERS).max(axis=2).min(axis=0).max() < 3
    assert len(found.corners) == 4
    assert np.count_nonzero(found.edges) == approx(640, abs=20)
    assert not found.edges[85:195, 65:255].any()


def test_noise_on_a_blank_wall_has_no_edges_or_corners():
    wall = np.random.default_rng(0).normal(128, 3, (360, 640, 3)).astype(np.uint8)
    (found,) = marks(encode([wall], "in.mp4", "-crf 10"), "edges", "corners")
    assert (len(found.corners), found.edges.any()) == (0, False)


@pytest.mark.parametrize("mirror", [False, True])
def test_effects_are_recorded_where_they_belong(mirror):
    encode([rectangle()] * 3, "in.mp4")
    options = [
        "--effect",
        "edges",
        "--effect",
        "corners",
        "--no-hud",
        "--output-size",
        "1280",
        "-o",
        "out.mp4",
    ]
    cli("run", "in.mp4", *PLAIN, *options, *["--mirror"] * mirror)
    shown = decoded("out.mp4")[-1][:, :: -1 if mirror else 1].astype(int)
    assert all(
        shown[y - 4 : y + 4, x - 4 : x + 4].dot((0, -1, 1)).max() > 100 for x, y in 2 * CORNERS
    )
    assert shown[155:165, 300].max() > 200


def test_keys_switch_effects_in_the_window(desktop):
    cv2.imwrite("in.png", rectangle())
    # Below these rows, a notice may be shown.
    with running("run", "in.png", "--detector", "off", "--style", "plain", "--no-hud"):
        plain = wait_for(
            lambda: desktop.picture()[150, 150, 0] == 140 and [desktop.picture()[:270]]
        )[0]
        for key in "ect":
            desktop.press(key)
            wait_for(lambda: squared_error(desktop.picture()[:270], plain) > 1)
            desktop.press(key)
            wait_for(lambda: squared_error(desktop.picture()[:270], plain) == 0)


def test_the_faces_of_the_reference_pictures_are_counted(data):
    with (data / "faces/counts.csv").open() as file:
        total = sum(int(row["faces"]) for row in csv.DictReader(file))
    faces = [face for found in marks(data / "faces", "faces") for face in found.faces]
    assert len(faces) == approx(total, rel=0.1)
    eyes = [(face.box, eye) for face in faces for eye in face.eyes]
    assert len(eyes) > 20
    assert all(box[0] <= eye[0] < eye[2] <= box[2] and eye[3] < box[3] for box, eye in eyes)


def test_a_face_at_a_webcam_is_followed(data):
    cli("run", data / "video/signer_webcam.mkv", *PLAIN, "--effect", "faces", "--log", "log")
    frames = [line["faces"] for line in log_lines("log")]
    assert np.mean([len(faces) == 1 for faces in frames]) > 0.95
    assert np.abs(np.diff([faces[0]["box"] for faces in frames if faces], axis=0)).max() < 25
