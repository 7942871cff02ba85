"""livecam in the user's own loop."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from pytest import approx

import livecam
from tests.support import (
    SAMPLES,
    decoded,
    ffmpeg,
    frame_times,
    number_on,
    numbered,
    numbered_clip,
    probe,
    sample,
)

OFF = {"detector": "off", "style": "plain"}


def reusing_one_array(count):
    image = numbered(0)
    for number in range(count):
        image[:] = numbered(number)
        yield image


@pytest.mark.parametrize(
    "make",
    [
        lambda: [numbered(n) for n in range(4)],
        lambda: np.array([numbered(n) for n in range(4)]),
        lambda: reusing_one_array(4),
        lambda: [(numbered(n), n / 10) for n in range(4)],
        lambda: livecam.open_source(numbered_clip(frames=4, rate=10)),
        lambda: list(livecam.open_source(numbered_clip(frames=4, rate=10))),
        lambda: [f"{n}.png" for n in range(4) if cv2.imwrite(f"{n}.png", numbered(n))],
    ],
)
def test_process_takes_any_iterable(make):
    results = list(livecam.process(make(), fps=10, **OFF))
    assert [(number_on(one.frame.image), one.index) for one in results] == [
        (n, n) for n in range(4)
    ]
    assert [one.time for one in results] == approx([0, 0.1, 0.2, 0.3])


def test_start_and_duration_select_from_an_endless_iterable():
    results = livecam.process(reusing_one_array(10**9), fps=10, start=0.2, duration=0.3, **OFF)
    assert [number_on(one.frame.image) for one in results] == [2, 3, 4]


@pytest.mark.parametrize("given", [None, 1.5, [None], [np.zeros((4, 4))], [(sample(), "now")]])
def test_what_is_no_video_is_a_usage_error(given):
    with pytest.raises(livecam.UsageError):
        list(livecam.process(given, **OFF))


def test_a_pipeline_tracks_across_calls_and_begins_again_when_time_goes_back():
    with livecam.Pipeline() as pipeline:
        steps = [pipeline.step(np.roll(sample(), 3 * n, axis=1), n / 10) for n in range(12)]
        again = [pipeline.step(sample("claas"), n / 10) for n in range(8)]
    assert {(m.id, m.brand) for one in steps[6:] for m in one.machines} == {(1, "john-deere")}
    assert steps[-1].machines[0].box[0] - steps[6].machines[0].box[0] == approx(15, abs=8)
    assert [(m.id, m.brand) for m in again[-1].machines] == [(2, "claas")]


@pytest.mark.parametrize(
    ("times", "fps", "expected"),
    [([None] * 3, 10, [0, 0.1, 0.2]), ([7, 7.04, 7.5], None, [0, 0.04, 0.5])],
)
def test_a_clip_has_the_images_at_their_times(times, fps, expected):
    with livecam.ClipWriter("out.mp4", fps=fps) as clip:
        for image, time in zip(reusing_one_array(3), times, strict=True):
            clip.write(image, time)
    assert frame_times("out.mp4") == approx(expected, abs=1e-3)
    assert list(map(number_on, decoded("out.mp4"))) == [0, 1, 2]
    with pytest.raises(livecam.UsageError, match="closed"):
        clip.write(sample())


def test_a_clip_replaces_nothing_and_takes_the_sound_of_its_source():
    ffmpeg(f"-i {numbered_clip()} -f lavfi -i sine -t 2 -c:v copy in.mp4")
    with livecam.open_source("in.mp4") as source:
        for path, why in ("numbered.mp4", "exists"), ("in.mp4", "is an input"):
            with pytest.raises(livecam.OutputError, match=why):
                livecam.ClipWriter(path, source=source)
        with livecam.ClipWriter("out.mp4", source=source) as clip:
            for result in livecam.process(source, **OFF):
                clip.write(livecam.draw(result), result.time)
    assert float(probe("out.mp4", "a")["duration"]) == approx(2, abs=0.1)


def test_a_writer_that_gets_nothing_leaves_nothing():
    livecam.ClipWriter("out.mp4").close()
    assert not list(Path().iterdir())


def test_results_show_as_pictures_in_a_notebook():
    (result,) = livecam.process(SAMPLES / "fendt.jpg")
    shown = [
        cv2.imdecode(np.frombuffer(one._repr_png_(), np.uint8), cv2.IMREAD_COLOR)
        for one in (result, result.quantization, result.frame)
    ]
    expected = livecam.draw(result, hud="names"), result.image, sample("fendt")
    assert all(map(np.array_equal, shown, expected))


@pytest.mark.parametrize(
    ("options", "reason"), [({}, None), ({"brands": "claas"}, "not an expected make")]
)
def test_a_machine_without_a_name_says_why(options, reason):
    (machine,) = livecam.identify(SAMPLES / "fendt.jpg", **options)
    assert machine.to_dict()["reason"] == reason


def test_a_far_machine_without_a_name_is_too_small():
    grey = cv2.cvtColor(cv2.cvtColor(sample(), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    (machine,) = livecam.identify(cv2.resize(grey, (176, 99), interpolation=cv2.INTER_AREA))
    assert (machine.brand, machine.reason) == (None, "too small")
