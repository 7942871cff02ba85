"""From a view to a verdict: candidates, a confidence, and perhaps a name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from livecam.errors import UsageError
from livecam.machines.brands.cues import CueReader, Cues, clarity, softmax
from livecam.machines.brands.features import View, is_too_small
from livecam.machines.brands.lettering import SERIES, Lettering, Match, tokens_of
from livecam.machines.brands.makes import KINDS, Catalogue, find_make, slug
from livecam.machines.brands.model import BrandModel, BuiltInModel, Posterior, logit_from, posterior
from livecam.machines.brands.taught import TaughtName
from livecam.machines.machine import Candidate

NO_MACHINE = "none"
UNKNOWN = "Unknown"
# `--brands` multiplies the odds of what it lists by this. At more, over 1% of visitors take a
# listed name.
EXPECTED_ODDS = 2.0
# A name on screen stays until its chance falls this far below the threshold.
HYSTERESIS_CHANCE = 0.25
# Two makes are offered when together they pass the threshold, and the first is less than this
# many times as likely as the second.
_CLOSE_CALL_ODDS = 2.0
_LEAST_CANDIDATE_CHANCE = 0.01
_MOST_CANDIDATES = 3
# Text is reported when it is read this surely on the machine itself, or matches a known word.
_LEGIBLE_CONFIDENCE, _LEGIBLE_MASK, _LEGIBLE_CLARITY = 0.9, 0.5, 0.4
_MOST_LINES = 6


@dataclass(frozen=True)
class Verdict:
    presence: float
    """The chance that it is a machine at all."""
    kind: str = "other"
    brand: str | None = None
    label: str = UNKNOWN
    candidates: list[Candidate] = field(default_factory=list)
    make: str | None = None
    series: str | None = None
    lettering: list[str] = field(default_factory=list)
    matched: list[Lettering] = field(default_factory=list)
    """The clearest line for each known word."""
    reason: str = "not judged yet"
    """Why there is no name, if there is none."""

    @property
    def confidence(self) -> float:
        return self.candidates[0].confidence if self.candidates else 0.0


@dataclass(frozen=True, eq=False)
class Namer:
    built_in: BuiltInModel
    model: BrandModel
    catalogue: Catalogue
    expected: frozenset[str] = frozenset()
    """If any are given, nothing else is named."""
    taught: Sequence[TaughtName] = ()
    only_taught: bool = False
    reads_lettering: bool = True

    @cached_property
    def _reader(self) -> CueReader:
        return CueReader(self.built_in.prompts, self.catalogue)

    @cached_property
    def _ordered_model(self) -> BrandModel:
        return replace(self.model, correction=self.model.correction.ordered(self.makes))

    @property
    def makes(self) -> list[str]:
        return self._reader.makes

    @property
    def threshold(self) -> float:
        calibration = self.model.calibration
        return calibration.threshold if self.reads_lettering else calibration.threshold_unread

    def posterior(self, view: View) -> Posterior:
        return self._posterior(self._reader.read(view))

    def sure_make(self, view: View) -> str | None:
        """For something that is known to be a machine."""
        chances = self.posterior(view).makes[:-1]
        return self._leader(dict(zip(self.makes, chances.tolist(), strict=True)), None)

    def verdict(self, view: View, shown: Verdict | None = None) -> Verdict:
        """`shown` is what the screen says of this machine now."""
        cues = self._reader.read(view)
        found = self._posterior(cues)
        makes = dict(zip(self.makes, found.makes.tolist(), strict=False))
        chances = {make: found.presence * chance for make, chance in makes.items()}
        make = self._leader(chances, shown.make if shown else None)
        taught = self._taught_chances(cues, makes, make)
        name = self._leader(taught, shown.brand if shown else None)
        if name:
            make = next(one.make for one in self.taught if one.name == name) or make
        brand = next((one for one in (name, make) if one and self._may_show(one)), None)
        candidates = self._candidates(brand, chances, taught)
        words = _clearest(cues.matches)
        series = (match.word for match in words if (match.make, match.kind) == (make, SERIES))
        return Verdict(
            max([found.presence, *taught.values()]),
            KINDS[found.kinds.argmax()],
            brand,
            self._title(brand) if brand else self._label_when_unsure(candidates),
            candidates,
            make,
            next(series, None),
            _legible(words, view.lettering),
            list(dict.fromkeys(match.line for match in words)),
            self._reason(view, found, make, candidates),
        )

    def _reason(
        self, view: View, found: Posterior, make: str | None, candidates: Sequence[Candidate]
    ) -> str:
        if make:
            return "not an expected make" if self.expected else "not a taught machine"
        if self._label_when_unsure(candidates) != UNKNOWN:
            return "between two makes"
        if is_too_small(view):
            return "too small"
        if found.presence < self.threshold:
            return "perhaps no farm machine"
        if found.makes[-1] >= found.makes.max():
            return "like no known make"
        if found.makes.max() > 0.5:
            return "not sure enough"
        return "like several makes"

    def _posterior(self, cues: Cues) -> Posterior:
        expected = {*self.expected, *(one.make for one in self.taught if one.name in self.expected)}
        listed = np.array([make in expected for make in self.makes] + [False])
        log_prior = np.where(listed, np.log(EXPECTED_ODDS), 0).astype(np.float32)
        return posterior(cues, self._ordered_model, self._reader.rarity, log_prior)

    def _taught_chances(
        self, cues: Cues, makes: dict[str, float], sure_make: str | None
    ) -> dict[str, float]:
        """They leave the posterior over the makes as it is, so there is a make to fall back on."""
        possible = [one for one in self.taught if not sure_make or one.make in (None, sure_make)]
        weights = self.model.calibration.taught
        logits = [
            logit_from(one.terms(cues.features, makes), weights) + one.log_prior for one in possible
        ]
        chances = softmax(np.array([*logits, 0.0]))
        return {one.name: float(chance) for one, chance in zip(possible, chances, strict=False)}

    def _leader(self, chances: dict[str, float], shown: str | None) -> str | None:
        best = max(chances, key=chances.__getitem__, default=None)
        threshold = self.threshold - (HYSTERESIS_CHANCE if best == shown else 0)
        return best if best and chances[best] >= threshold else None

    def _may_show(self, brand: str) -> bool:
        if self.expected:
            return brand in self.expected
        return not self.only_taught or any(brand == one.name for one in self.taught)

    def _candidates(
        self, brand: str | None, makes: dict[str, float], taught: dict[str, float]
    ) -> list[Candidate]:
        """The name shown comes first. A make's chance includes its taught machines."""
        chances = makes | {name: max(chance, makes.get(name, 0)) for name, chance in taught.items()}
        ranked = sorted(filter(self._may_show, chances), key=lambda x: (x != brand, -chances[x]))
        return [
            Candidate(name, round(chances[name], 3))
            for place, name in enumerate(ranked[:_MOST_CANDIDATES])
            if place == 0 or chances[name] >= _LEAST_CANDIDATE_CHANCE
        ]

    def _title(self, brand: str) -> str:
        return self.catalogue.makes[brand].name if brand in self.catalogue.makes else brand

    def _label_when_unsure(self, candidates: Sequence[Candidate]) -> str:
        if len(candidates) < 2:
            return UNKNOWN
        first, second = candidates[:2]
        are_makes = {first.brand, second.brand} <= self.catalogue.makes.keys()
        likely = first.confidence + second.confidence >= self.threshold
        if likely and are_makes and first.confidence < _CLOSE_CALL_ODDS * second.confidence:
            return " or ".join(sorted(self._title(one.brand) for one in (first, second)))
        return UNKNOWN


def expected_brands(
    brands: Iterable[str], catalogue: Catalogue, taught: Iterable[str]
) -> frozenset[str]:
    """The slugs and taught names that the user's spellings stand for."""
    own = {slug(name): name for name in taught}
    expected = set()
    for brand in brands:
        known = own.get(slug(brand)) or find_make(brand, catalogue)
        if known is None:
            names = ", ".join(sorted({*own, *catalogue.makes}))
            raise UsageError(f"{brand!r} is not a known make. The known ones are: {names}")
        expected.add(known)
    return frozenset(expected)


def _clearest(matches: Iterable[Match]) -> list[Match]:
    """The best match of each word that is legible, the clearest first."""
    best: dict[tuple[str, int, str], Match] = {}
    for match in sorted(matches, key=clarity, reverse=True):
        if clarity(match) >= _LEGIBLE_CLARITY:
            best.setdefault((match.make, match.kind, match.word), match)
    return list(best.values())


def _legible(words: Sequence[Match], lines: Sequence[Lettering]) -> list[str]:
    sure = [
        line
        for line in lines
        if line.confidence >= _LEGIBLE_CONFIDENCE and line.on_machine >= _LEGIBLE_MASK
    ]
    texts: dict[str, str] = {}
    for line in [*(match.line for match in words), *sure]:
        letters = "".join(tokens_of(line.text))
        if len(letters) > 1 and not any(letters in known for known in texts):
            texts[letters] = line.text.upper()
    return list(texts.values())[:_MOST_LINES]
