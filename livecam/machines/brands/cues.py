"""What a view says about each make before anything is fitted: by prompts, paint and lettering."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from livecam.imaging.images import Floats
from livecam.machines import paint
from livecam.machines.brands.features import View
from livecam.machines.brands.lettering import (
    MODEL,
    NAME,
    SERIES,
    Lettering,
    Match,
    WordList,
    unknown_words,
)
from livecam.machines.brands.makes import GREYS, KINDS, PREVALENCES, Catalogue
from livecam.machines.network.siglip import WIDTH as EMBEDDING_LENGTH

CATEGORIES = (*KINDS, "none")
# SigLIP's own scale from cosines to logits is about this.
PROMPT_SCALE = 100
# Beside an embedding of length 1, each band of paint has this length. 0.15 to 0.6 do as well.
BAND_LENGTH = 0.3
_BAND_SHARES = np.array([0.15, 0.4, 0.3, 0.15], np.float32)  # The body is mostly the bonnet.
# The odds that are left to a make whose paint is wholly absent: machines get repainted.
_REPAINTED_ODDS = 0.02
# The share of a machine that is coloured: where colour starts to tell, and on a usual machine.
_LITTLE_COLOR_SHARE, _USUAL_COLOR_SHARE = 0.05, 0.15
# For each kind of word, the score at which a match is as often chance as not.
_CHANCE_SCORES = {NAME: 1.5, SERIES: 3.5, MODEL: 2.5}
# Text beside the machine counts for this much. It counts in full from this level of the mask on.
_OFF_MACHINE_WEIGHT, _ON_MACHINE_MASK = 0.25, 0.4
_SURE_CONFIDENCE = 0.9


@dataclass(frozen=True)
class Prompts:
    """Unit vectors from SigLIP's text tower, such as that of "a photo of a Zetor tractor"."""

    directions: Floats
    meanings: list[str]
    """For each, a make's slug or one of CATEGORIES."""


@dataclass(frozen=True)
class Cues:
    """Arrays by make are in the catalogue's order."""

    features: Floats
    """The embedding, the paint and a constant, on which all corrections are linear."""
    categories: Floats
    """The prompts' logits of CATEGORIES."""
    prompts: Floats
    """The prompts' logit of each make, or NaN for a make that has none."""
    livery: Floats
    """Log odds by how well the paint suits each make."""
    builds: Floats
    """The chance that it is a kind of machine that each make builds."""
    lettering: Floats
    """Makes x kinds of word: from 0 to 1, how clearly one was read."""
    misread: Floats
    """For each make: the clarity of its clearest word, if that has letters too many."""
    unknown_word: float
    """From 0 to 1, how clearly a word was read that no make has."""
    matches: list[Match]
    screening: dict[str, float]


def softmax(logits: NDArray[np.floating]) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True), np.float32)


def features_of(view: View) -> Floats:
    bands = BAND_LENGTH * np.sqrt(view.bands.ravel())
    return np.concatenate([view.embedding, bands, [1]], dtype=np.float32)


def paint_in(features: Floats) -> Floats:
    """Unit vectors, whose product is the Bhattacharyya coefficient of two machines' paint."""
    bands = features[..., EMBEDDING_LENGTH:-1]
    return np.asarray(bands / np.linalg.norm(bands, axis=-1, keepdims=True))


def clarity(match: Match) -> float:
    """From 0 to 1. Each further letter makes chance less likely."""
    return _clarity(match.score - _CHANCE_SCORES[match.kind], match.line)


def _clarity(letters: float, line: Lettering) -> float:
    place = np.interp(line.on_machine, (0, _ON_MACHINE_MASK), (_OFF_MACHINE_WEIGHT, 1))
    return float((1 - np.exp(-max(letters, 0) / 2)) * place)


class CueReader:
    def __init__(self, prompts: Prompts, catalogue: Catalogue) -> None:
        self.makes = list(catalogue.makes)
        entries = catalogue.makes.values()
        self.rarity = np.array([PREVALENCES.index(make.prevalence) for make in entries], np.float32)
        self._places = {make: index for index, make in enumerate(self.makes)}
        self._directions = PROMPT_SCALE * prompts.directions
        self._meanings, self._meaning_of = np.unique(prompts.meanings, return_inverse=True)
        place_of = {meaning: index for index, meaning in enumerate(self._meanings.tolist())}
        self._of_categories = [place_of[category] for category in CATEGORIES]
        self._of_makes = [place_of.get(make, len(place_of)) for make in self.makes]
        self._words = WordList(catalogue)
        self._builds = np.array([[m.builds(kind) for kind in KINDS] for m in entries], np.float32)
        self._colors = np.array(list(catalogue.colors.values()))
        self._is_grey = np.array([color in GREYS for color in catalogue.colors])
        self._bodies = np.array(
            [
                [[color in make.bodies(kind) for color in catalogue.colors] for kind in KINDS]
                for make in entries
            ]
        )

    def read(self, view: View) -> Cues:
        logits = np.full(len(self._meanings), -np.inf, np.float32)
        np.maximum.at(logits, self._meaning_of, self._directions @ view.embedding)
        logits -= np.delete(logits, self._of_categories).mean()
        categories = logits[self._of_categories]
        kinds = softmax(categories[: len(KINDS)])
        matches = self._words.matches(view.lettering)
        lettering = np.zeros((len(self.makes), len(_CHANCE_SCORES)), np.float32)
        for match in matches:
            place = self._places[match.make], match.kind
            lettering[place] = max(lettering[place], clarity(match))
        misread = np.zeros(len(self.makes), np.float32)
        for match in sorted(matches, key=clarity):
            misread[self._places[match.make]] = clarity(match) * min(match.surplus / 2, 1)
        return Cues(
            features_of(view),
            categories,
            np.append(logits, np.float32("nan"))[self._of_makes],
            self._livery(view.bands, kinds),
            self._builds @ kinds,
            lettering,
            misread,
            self._unknown_word(view, matches),
            matches,
            view.screening,
        )

    def _unknown_word(self, view: View, matches: list[Match]) -> float:
        return max(
            (
                _clarity(len(word) - _CHANCE_SCORES[SERIES], line)
                for word, line in unknown_words(view.lettering, matches)
                if line.confidence >= _SURE_CONFIDENCE
            ),
            default=0.0,
        )

    def _livery(self, bands: Floats, kinds: Floats) -> Floats:
        shares = _BAND_SHARES @ bands * paint.TRUST
        coloured = shares[paint.COLOURED].sum()
        # A body has half of all the colour on its machine. A grey one has little colour beside it.
        as_colour = self._colors @ shares / (coloured + 0.01) / 0.5
        as_grey = (self._colors @ shares / 0.4).clip(0, 1) * max(
            0.1, 1 - coloured / _USUAL_COLOR_SHARE
        )
        seen = np.where(self._is_grey, as_grey, as_colour).clip(0, 1)
        # A make with many liveries is less likely to wear any one of them.
        counts = self._bodies.sum(axis=2)
        suits = np.where(counts, (self._bodies * seen).max(axis=2) / np.sqrt(counts.clip(1)), 0.5)
        reliability = min(1, coloured / _LITTLE_COLOR_SHARE)
        return np.asarray(reliability * np.log(suits @ kinds + _REPAINTED_ODDS), np.float32)
