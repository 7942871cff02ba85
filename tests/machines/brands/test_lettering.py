"""From text to makes: misread letters, hidden letters, and words that mean nothing."""

from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecam.machines.brands.cues import clarity
from livecam.machines.brands.features import stacked
from livecam.machines.brands.lettering import NAME, Lettering, WordList, cross_checked, tokens_of
from livecam.machines.brands.makes import built_in_catalogue
from tests.support import sample, squared_error

MAKES = built_in_catalogue().makes
LONG_NAMES = [key for key, make in MAKES.items() if len("".join(tokens_of(make.name))) >= 8]


@cache
def words():
    return WordList(built_in_catalogue())


def matches(text, on_machine=1.0):
    return words().matches([Lettering(text, 1.0, on_machine)])


def makes_in(text, least=0.4):
    return {match.make for match in matches(text) if clarity(match) >= least}


@pytest.mark.parametrize(
    ("text", "make"),
    [
        ("JOHN DEERE", "john-deere"),
        ("J0HNDEERE 6120", "john-deere"),
        ("MASSEY FERGUSON", "massey-ferguson"),
        ("AMBORGHIN", "lamborghini"),
        ("Kubota", "kubota"),
        ("LEXION 770", "claas"),
        ("ZETOR", "zetor"),
        ("BIZON", "bizon"),
        ("URSUS C-360", "ursus"),
    ],
)
def test_a_name_or_a_series_points_to_its_make_alone(text, make):
    assert makes_in(text) == {make}


@pytest.mark.parametrize(
    "text",
    ["FOR SALE", "DIESEL", "TURBO", "4WD", "2019", "www.fendt-dealer.com", "sales@claas.example"],
)
def test_ordinary_words_and_watermarks_point_nowhere(text):
    assert makes_in(text) == set()


def test_every_make_is_found_by_its_own_name():
    for key, make in MAKES.items():
        assert (key, NAME) in {(match.make, match.kind) for match in matches(make.name)}


@given(st.sampled_from(LONG_NAMES), st.integers(0, 99), st.sampled_from(["", "Q", "X"]))
def test_one_lost_or_misread_letter_does_not_lose_a_long_name(key, place, letter):
    name = "".join(tokens_of(MAKES[key].name))
    place %= len(name)
    assert key in makes_in(name[:place] + letter + name[place + 1 :])


@given(st.sampled_from(list(MAKES)))
def test_case_does_not_matter(key):
    assert makes_in(MAKES[key].name.lower(), 0) == makes_in(MAKES[key].name.upper(), 0)


@given(st.text(max_size=40), st.floats(0, 1))
def test_any_text_gives_clarities_between_0_and_1(text, on_machine):
    assert all(0 <= clarity(match) <= 1 for match in matches(text, on_machine))


def test_a_name_beside_the_machine_counts_for_less():
    (beside,), (upon,) = matches("KUBOTA", 0.0), matches("KUBOTA", 1.0)
    assert clarity(beside) < clarity(upon) / 2


def test_stacked_frames_lose_their_noise_although_the_machine_moves():
    clean, random = (
        cv2.resize(sample(), (320, 180), interpolation=cv2.INTER_AREA),
        np.random.default_rng(0),
    )
    moved = (np.roll(clean, shift, axis=1) for shift in (0, 3, 6))
    first, *others = (
        (x + random.normal(0, 8, x.shape)).clip(0, 255).astype(np.uint8) for x in moved
    )
    wanted, alone = (
        cv2.resize(x, (640, 360), interpolation=cv2.INTER_CUBIC) for x in (clean, first)
    )
    together = stacked(first, others, 640 * 360)
    assert squared_error(together, wanted) < 0.6 * squared_error(alone, wanted)


def test_a_word_that_views_spell_differently_is_not_read_surely():
    texts = "TEONATIONAM", "TELLNATIONAM", "VARTA", "VARTA"
    lines = cross_checked([Lettering(text, 1.0, 1.0) for text in texts])
    assert [line.confidence for line in lines] == [0.5, 0.5, 1.0]
