"""From evidence to a verdict: candidates, a confidence, and perhaps a name."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from livecam.errors import UsageError
from livecam.images import Doubles
from livecam.machines.liveries import KINDS, Liveries, is_colourless, slug
from livecam.machines.machine import Candidate
from livecam.machines.model import BrandModel, Evidence

# The odds that are left to a brand whose paint is wholly absent.
AGAINST_THE_PAINT = 0.002
LEAST_AGREEMENT = 0.5
# The body's share of all colour on a machine, from absent to present. A tractor seen from behind
# is mostly rims; a combine is always mostly body.
BODY_SHARE = {"tractor": (0.04, 0.16), "combine": (0.1, 0.3), "other": (0.04, 0.16)}
# Where paint is all there is to go by, red rims must not pass for a red body.
DOMINANT_SHARE = (0.25, 0.55)
# How many makes that the livery file does not list wear any one colour.
UNLISTED_MAKES = 0.2
# The odds that are left to what `--brands` does not list. Visitors do come by.
UNEXPECTED = 0.1
# Of machines that look like no brand with photos, about this part is of a brand in the livery file.
PAINT_ONLY_SHARE = 0.6
# Two brands are offered when together they are this likely, and the second this likely alone.
EITHER, SECOND = 0.8, 0.2
CLEAR_LEAD = 2.5
LEAST_GUESS = 0.35
# A track gets many tries at the threshold, and more looks do not tell it from a lookalike. In a
# colour that other makes share, it must reach this confidence.
CROWDED_BAR = 0.8
# A name on screen stays until its confidence falls this far below the threshold.
STICKINESS = 0.25
_LEAST_CANDIDATE, _MOST_CANDIDATES = 0.01, 3


@dataclass(frozen=True)
class Verdict:
    kind: str
    brand: str | None
    candidates: list[Candidate]
    label: str


def logistic(value: float) -> float:
    return 0.5 + 0.5 * math.tanh(value / 2)


def softmax(logits: Doubles) -> Doubles:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def correctness_inputs(evidence: Evidence, chances: Doubles) -> list[float]:
    best = chances[:-1].argmax()
    chance = min(max(chances[best], 1e-6), 1 - 1e-6)
    log_odds = math.log(chance / (1 - chance))
    return [log_odds, evidence.brands[best], evidence.detail, evidence.averaged]


class Namer:
    def __init__(self, model: BrandModel, liveries: Liveries, brands: Iterable[str] = ()) -> None:
        self.model, self._liveries = model, liveries
        brands = list(brands)  # It is read twice, and may be an iterator.
        self._paint_only = [brand for brand in liveries.names if brand not in model.brands]
        known = {slug(brand): brand for brand in (*model.brands, *self._paint_only)}
        for brand in (brand for brand in brands if slug(brand) not in known):
            raise UsageError(f"{brand!r} is no known brand; known: {', '.join(sorted(known))}")
        self._expected = {known[slug(brand)] for brand in brands}
        self._listed = np.array([self._allows(brand) for brand in model.brands])

    def on(self, model: BrandModel) -> "Namer":
        return Namer(model, self._liveries, self._expected)

    def title(self, brand: str) -> str:
        return self._liveries.names.get(brand, brand)

    def agreements(self, evidence: Evidence) -> Doubles:
        """How well the paint suits each brand of the model, then how many makes resemble the best.

        Many makes are red and one is lime, so a red machine is more often of a brand not known.
        """
        kind = KINDS[evidence.kinds.argmax()]
        seen = self._liveries.seen(evidence.paint, BODY_SHARE[kind])

        def suits(brand: str) -> float:
            return (
                1.0 if brand in self.model.taught else self._liveries.agreement(brand, kind, seen)
            )

        own = np.array([suits(brand) for brand in self.model.brands])
        leader = self.model.brands[(evidence.brands[:-1] + (own >= LEAST_AGREEMENT)).argmax()]
        rivals = self._lookalikes(leader, kind)
        return np.append(own, UNLISTED_MAKES + sum(map(suits, rivals)))

    def chances(self, evidence: Evidence, agreements: Doubles) -> Doubles:
        """Of each brand, then of any other."""
        calibration = self.model.calibration
        odds = agreements + AGAINST_THE_PAINT
        odds[-1] *= math.exp(calibration.other_bias)
        if self._expected:
            odds *= np.where(np.append(self._listed, False), 1, UNEXPECTED)
        chances = softmax(calibration.temperature * evidence.brands + np.log(odds))
        chances[-1] += chances[:-1][~self._listed].sum()
        chances[:-1] *= self._listed
        return chances

    def verdict(
        self, evidence: Evidence, tracked: bool = False, shown: str | None = None
    ) -> Verdict:
        """A `tracked` machine is judged again and again; `shown` is its name on screen."""
        kind = KINDS[evidence.kinds.argmax()]
        by_looks, by_paint, agreeing = self._candidates(evidence, kind)
        ranked = sorted(by_looks + by_paint, key=lambda candidate: -candidate.confidence)
        candidates = [Candidate(c.brand, round(c.confidence, 3)) for c in ranked]
        plausible = agreeing | {candidate.brand for candidate in by_paint}
        if not ranked or is_colourless(evidence.paint) or ranked[0].brand not in plausible:
            return Verdict(kind, None, candidates, "Unknown")
        best = ranked[0]
        bar = self._bar(best.brand, kind, tracked)
        if best.brand == shown:
            bar -= STICKINESS
        elif len(by_looks) > 1:  # A near tie is no answer, however well both brands score.
            bar = max(bar, CLEAR_LEAD * by_looks[1].confidence)
        if self._is_sure(best, bar):
            return Verdict(kind, best.brand, candidates, self.title(best.brand))
        return Verdict(kind, None, candidates, self._hedge(ranked, plausible))

    def _candidates(
        self, evidence: Evidence, kind: str
    ) -> tuple[list[Candidate], list[Candidate], set[str]]:
        """Those by looks, those by paint alone, and the brands whose paint agrees."""
        agreements = self.agreements(evidence)
        by_looks = self._by_looks(evidence, agreements)
        agreeing = {
            b
            for b, a in zip(self.model.brands, agreements[:-1], strict=True)
            if a >= LEAST_AGREEMENT
        }
        by_paint = self._by_paint(evidence, kind, 1 - sum(c.confidence for c in by_looks))
        # Paint alone leads only where no brand with photos fits it, or the user expects the brand.
        if by_looks and by_looks[0].brand in agreeing and not self._expected:
            ceiling = by_looks[0].confidence
            alike = self._lookalikes(by_looks[0].brand, kind)
            by_paint = [
                Candidate(c.brand, min(c.confidence, ceiling)) for c in by_paint if c.brand in alike
            ]
        return by_looks, by_paint, agreeing

    def _bar(self, brand: str, kind: str, tracked: bool) -> float:
        trusted = brand in (*self.model.taught, *self._expected)
        crowded = tracked and not trusted and bool(self._lookalikes(brand, kind))
        return max(self.model.calibration.threshold, CROWDED_BAR * crowded)

    def _lookalikes(self, brand: str, kind: str) -> list[str]:
        """Makes without photos that paint this kind of machine as the brand does."""
        bodies = self._liveries.bodies(brand, kind)
        return [other for other in self._paint_only if bodies & self._liveries.bodies(other, kind)]

    def _allows(self, brand: str) -> bool:
        return not self._expected or brand in self._expected

    def _by_looks(self, evidence: Evidence, agreements: Doubles) -> list[Candidate]:
        """The best brand gets its calibrated confidence, and the others share what is left."""
        calibration, brands = self.model.calibration, self.model.brands
        chances = self.chances(evidence, agreements)
        best, *others = np.argsort(-chances[:-1], kind="stable")[:_MOST_CANDIDATES]
        if not self._listed[best]:
            return []
        log_odds = np.dot([*correctness_inputs(evidence, chances), 1], calibration.correctness)
        confidence = logistic(log_odds + calibration.brand_bias.get(brands[best], 0.0))
        rest = (1 - confidence) / max(1 - chances[best], 1e-9)
        shares = [(i, min(rest * chances[i], confidence)) for i in others]
        shares = [(best, confidence), *(s for s in shares if s[1] >= _LEAST_CANDIDATE)]
        belief = logistic(evidence.presence) * np.clip(agreements / LEAST_AGREEMENT, 0.1, 1)
        found = [Candidate(brands[i], float(share * belief[i])) for i, share in shares]
        return sorted(found, key=lambda candidate: -candidate.confidence)

    def _by_paint(self, evidence: Evidence, kind: str, left: float) -> list[Candidate]:
        seen = self._liveries.seen(evidence.paint, DOMINANT_SHARE)
        fits = {
            brand: self._liveries.agreement(brand, kind, seen, trim=True)
            for brand in filter(self._allows, self._paint_only)
        }
        fits = {brand: fit for brand, fit in fits.items() if fit >= LEAST_AGREEMENT}
        share = left * logistic(evidence.presence) * (1 if self._expected else PAINT_ONLY_SHARE)
        best = sorted(fits, key=lambda brand: -fits[brand])[:_MOST_CANDIDATES]
        return [Candidate(b, share * fits[b] / max(1.0, sum(fits.values()))) for b in best]

    def _is_sure(self, best: Candidate, bar: float) -> bool:
        unmeasured = best.brand in self._paint_only or best.brand in self.model.tentative
        return best.confidence >= bar and (not unmeasured or best.brand in self._expected)

    def _hedge(self, ranked: list[Candidate], plausible: set[str]) -> str:
        first, second = ranked[0], ranked[1] if len(ranked) > 1 else Candidate("", 0.0)
        close = second.brand in plausible and second.confidence >= SECOND
        if close and first.confidence + second.confidence >= EITHER:
            return f"{self.title(first.brand)} or {self.title(second.brand)}"
        guesses = dict.fromkeys(self._paint_only, LEAST_GUESS) | dict.fromkeys(
            self.model.tentative, CROWDED_BAR
        )
        guess = guesses.get(first.brand, math.inf)
        return (
            f"{self.title(first.brand)}?" if first.confidence >= guess and not close else "Unknown"
        )
