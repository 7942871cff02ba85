"""The detector on pictures: names, paint and options."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import livecam
from livecam import ModelError, UsageError
from livecam.imaging import boxes
from livecam.imaging.images import bgr_color
from livecam.machines import paint
from livecam.machines.brands.lettering import Lettering
from livecam.machines.brands.makes import built_in_catalogue
from livecam.machines.brands.model import built_in_model
from livecam.machines.detector import Detector
from livecam.machines.machine import classic_verdict
from livecam.machines.network.mobilenet import DATA
from livecam.options import DetectorOptions
from scripts.samples.__main__ import landscape, place
from scripts.samples.machines import Livery, tractor
from tests.support import SAMPLES, cli, sample

RED = "c01818"
TRUE_BOXES = {"tractor": (255, 195, 710, 460), "combine": (200, 200, 770, 465)}


def drawn(draw, body, rims="303030", roof="e0e0e0"):
    image = place(landscape(), (draw, Livery(body, rims, roof, rims), 0.5), 480)
    return image.clip(0, 255).astype(np.uint8)


def lettered(text, body=RED, at=(505, 322)):
    """A tractor with text on its bonnet."""
    image = drawn(tractor, body)
    return cv2.putText(image, text, at, cv2.FONT_HERSHEY_DUPLEX, 0.55, (255,) * 3, 1, cv2.LINE_AA)


@cache
def red_view():
    return Detector.load().examine(drawn(tractor, RED))[0].view


def with_text(*texts, on_machine=1.0):
    return replace(red_view(), lettering=[Lettering(text, 1.0, on_machine) for text in texts])


@pytest.mark.parametrize(
    ("brand", "kind"),
    [
        ("john-deere", "tractor"),
        ("fendt", "tractor"),
        ("new-holland", "combine"),
        ("claas", "tractor"),
    ],
)
def test_the_samples_are_named_and_boxed(brand, kind):
    (machine,) = livecam.identify(sample(brand))
    assert (machine.brand, machine.kind) == (brand, kind)
    assert machine.candidates[0] == livecam.Candidate(brand, machine.confidence)
    assert sum(candidate.confidence for candidate in machine.candidates) <= 1.002
    assert boxes.iou(np.array(machine.box), np.array(TRUE_BOXES[kind])) > 0.75


def test_two_machines_get_a_box_and_a_name_each_largest_first():
    first, second = livecam.identify(SAMPLES / "two-machines.jpg")
    assert (first.id, second.id, {first.brand, second.brand}) == (1, 2, {"fendt", "john-deere"})
    assert boxes.area(first.box) >= boxes.area(second.box)


def test_swatches_are_the_paint_and_not_the_field():
    (machine,) = livecam.identify(sample("john-deere"))
    hues = paint.hsv(np.array([bgr_color(color) for color in machine.paint[:2]], np.uint8))[0]
    assert sorted(hues) == pytest.approx([52, 118], abs=10)


def test_a_machine_a_tenth_of_the_frame_wide_is_found():
    image = cv2.resize(landscape().clip(0, 255).astype(np.uint8), (1920, 1080))
    image[700:862, 1300:1588] = cv2.resize(sample(), (288, 162), interpolation=cv2.INTER_AREA)
    (machine,) = livecam.identify(image)
    assert boxes.iou(np.array(machine.box), np.array([1383, 755, 1503, 838])) > 0.5


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3), (40, 40), (480, 640)])
def test_pictures_of_nothing_give_nothing(shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert livecam.identify(noise) == livecam.identify(np.zeros_like(noise)) == []


def test_colourless_night_footage_is_named_by_its_lettering_and_not_by_a_guess():
    def at_night(image):
        return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)

    assert [m.label for m in livecam.identify(at_night(drawn(tractor, RED)))] == ["Unknown"]
    assert [m.label for m in livecam.identify(at_night(lettered("ZETOR")))] == ["Zetor"]


def test_a_purple_tractor_is_nobodys():
    (machine,) = livecam.identify(drawn(tractor, "8a2be2", rims="f5d312"))
    assert machine.brand is None


@pytest.mark.parametrize(
    ("text", "make", "series"),
    [
        ("URSUS", "ursus", None),
        ("ZETOR PROXIMA", "zetor", "Proxima"),
        ("CASE IH MAGNUM", "case-ih", "Magnum"),
    ],
)
def test_lettering_names_a_machine_in_a_colour_that_many_makes_share(text, make, series):
    (machine,) = livecam.identify(lettered(text))
    assert (machine.brand, machine.make, machine.series) == (make, make, series)
    assert text in machine.lettering
    assert {"make", "series", "lettering"} <= machine.to_dict().keys()


def test_the_table_shows_the_series():
    cv2.imwrite("a.png", lettered("ZETOR PROXIMA"))
    assert "Zetor Proxima" in cli("identify", "a.png").stdout


def test_a_caption_does_not_rename_a_machine():
    image = cv2.putText(sample(), "KUBOTA", (275, 200), cv2.FONT_HERSHEY_DUPLEX, 0.8, (0, 0, 0), 2)
    (machine,) = livecam.identify(image)
    assert machine.brand in ("john-deere", None)


def test_two_close_makes_are_both_offered_and_brands_tips_the_balance():
    namer = Detector.load().namer
    calibration = namer.model.calibration
    by_name_alone = dict.fromkeys(calibration.makes, 0.0) | {"name": 20.0}
    model = replace(namer.model, calibration=replace(calibration, makes=by_name_alone))
    namer, view = replace(namer, model=model), with_text("SONALIKA", "MAHINDRA")
    verdict = namer.verdict(view)
    assert (verdict.brand, verdict.label) == (None, "Mahindra or Sonalika")
    assert replace(namer, expected=frozenset(["sonalika"])).verdict(view).confidence > 0.6


def test_brands_does_not_rename_a_visitor():
    (visitor,) = livecam.identify(sample("john-deere"), brands=["fendt", "claas"])
    assert (visitor.brand, visitor.make) == (None, "john-deere")
    for image in drawn(tractor, RED), lettered("MAHINDRA"):
        assert [m.brand for m in livecam.identify(image, brands="john-deere,zetor")] == [None]
    with pytest.raises(UsageError, match="'fend' is not a known make"):
        livecam.identify(sample(), brands=["fend"])


def test_a_make_that_a_user_adds_is_named_by_its_lettering():
    Path("more.toml").write_text(
        '[colors]\npurple = [260, 320]\n[brands."Plum Works"]\ntractor = [["Purple"]]\n'
        'series = ["Damson"]\n',
        "utf-8-sig",
    )
    (plain,) = livecam.identify(drawn(tractor, "8a2be2"), liveries="more.toml")
    (named,) = livecam.identify(lettered("PLUM WORKS", "8a2be2"), liveries="more.toml")
    assert plain.brand is None
    assert (named.brand, named.label) == ("plum-works", "Plum Works")


def test_an_added_livery_makes_its_make_likelier():
    Path("more.toml").write_text('[brands.fendt]\ntractor = [["red"]]')

    def chance(**options):
        namer = Detector.load(DetectorOptions(**options)).namer
        return namer.posterior(red_view()).makes[namer.makes.index("fendt")]

    assert chance(liveries="more.toml") > chance()


@given(st.lists(st.sampled_from(["FENDT", "ZETOR", "VARIO", "6120", "SALE"])), st.floats(0, 1))
def test_the_posterior_adds_up_whatever_is_read(texts, on_machine):
    namer, view = Detector.load().namer, with_text(*texts, on_machine=on_machine)
    assert namer.posterior(view).makes.sum() == pytest.approx(1, abs=1e-4)
    verdict = namer.verdict(view)
    if abs(verdict.confidence - namer.threshold) > 5e-4:  # The confidence has been rounded.
        assert (verdict.brand is not None) == (verdict.confidence > namer.threshold)


def test_every_built_in_make_has_a_prompt():
    makes = built_in_catalogue().makes
    assert len(makes) >= 100
    assert makes.keys() <= set(built_in_model().prompts.meanings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[brands.x\n", "line 1"),
        ('[brands.x]\ntractor = ["red"]', "list of liveries"),
        ('[brands.x]\ntractor = [["mauve"]]', "'mauve'"),
        ('[brands.x]\ntractors = [["red"]]', "'tractors'"),
        ('[brands.x]\nseries = "Lexion"', "list of words"),
        ('[brands.x]\nprevalence = "often"', "must be one of"),
        ("[colors]\nmauve = 5", "two hues"),
    ],
)
def test_a_bad_livery_file_names_its_fault(text, cause):
    Path("bad.toml").write_text(text)
    with pytest.raises(ModelError, match=cause):
        livecam.identify(sample(), liveries="bad.toml")


@pytest.mark.parametrize(
    ("palette", "hue", "answer"),
    [
        ([(10, 20, 200), (90, 90, 90)], "red", "massey-ferguson"),
        ([(10, 200, 20), (5, 90, 5)], "green", "deutz-fahr"),
        ([(200, 20, 20), (0, 250, 250)], "green", "bizon"),
        ([(100, 100, 200)], "red", "unknown"),
        ([(10, 20, 200), (250, 20, 10)], "blue", "more than one result"),
    ],
)
def test_the_classic_rule(palette, hue, answer):
    result = classic_verdict(np.array(palette, np.uint8))
    assert (result.hue, result.verdict) == (hue, answer)


def test_what_ships_stays_under_ten_megabytes():
    assert sum(path.stat().st_size for path in (*DATA.iterdir(), *SAMPLES.iterdir())) < 10e6


def test_brands_may_be_an_iterator():
    (visitor,) = livecam.identify(sample("john-deere"), brands=iter(["fendt", "claas"]))
    assert visitor.brand is None
