"""What the text on a machine says about its make, allowing for misread and hidden letters."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist

from livecam.machines.brands.makes import Catalogue, without_accents

NAME, SERIES, MODEL = range(3)
"""The kinds of word."""
# A match scores one for each letter that agrees, less these for each that does not. A letter
# that is missing may be hidden; one too many suggests another word.
MISSING_LETTER_COST, SURPLUS_LETTER_COST = 0.5, 0.75
WHOLE_WORD_BONUS = 1.0
LEAST_SCORE = 2.0
_MOST_TOKENS = 3
_SAME_WORD_SIMILARITY = 0.6
# The recognizer knows no Cyrillic, and gives the Latin letters that look most like it.
_LOOKALIKES = str.maketrans("АБВГДЕЗИКЛМНОПРСТУХЦШЬЮ", "ABBRAE3NKNMHONPCTYXUWBO")
_TOKEN = re.compile(r"[A-Z]+|[0-9]+")
# Dealers stamp their address on photos, and it often holds the name of the make that they sell.
_ADDRESS = re.compile(r"www|https?:|@|©|\.(com|net|org|info)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Lettering:
    """One line of text in a view."""

    text: str
    confidence: float
    on_machine: float
    """From 0 for the background or an implement to 1 for the machine's own body."""


@dataclass(frozen=True)
class Match:
    make: str
    kind: int
    word: str
    """As the catalogue spells it."""
    score: float
    surplus: int
    """How many letters were read that the word does not have."""
    tokens: range
    """Which of the line's it takes up."""
    line: Lettering


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(without_accents(text).upper().translate(_LOOKALIKES))


class WordList:
    def __init__(self, catalogue: Catalogue) -> None:
        self._words: list[tuple[str, int, str]] = []
        self._models: list[tuple[str, re.Pattern[str]]] = []
        for key, make in catalogue.makes.items():
            self._words += [(key, NAME, word) for word in (make.name, *make.spellings)]
            self._words += [(key, SERIES, word) for word in make.series]
            if make.models:
                self._models.append((key, re.compile("|".join(map(_pattern, make.models)))))
        self._spellings = ["".join(tokens_of(word)) for _, _, word in self._words]
        self._lengths = np.array([len(spelling) for spelling in self._spellings])

    def matches(self, lines: Iterable[Lettering]) -> list[Match]:
        own = (line for line in lines if not _ADDRESS.search(line.text))
        return [match for line in own for match in self._in_line(line)]

    def _in_line(self, line: Lettering) -> Iterator[Match]:
        tokens = tokens_of(line.text)
        spans = [
            range(start, stop)
            for start in range(len(tokens))
            for stop in range(start + 1, min(start + _MOST_TOKENS, len(tokens)) + 1)
        ]
        if not spans:
            return
        texts = ["".join(tokens[span.start : span.stop]) for span in spans]
        for make, pattern in self._models:
            for span, text in zip(spans, texts, strict=True):
                if pattern.fullmatch(text):
                    yield Match(make, MODEL, text, len(text), 0, span, line)

        common = cdist(texts, self._spellings, scorer=LCSseq.similarity).astype(int)
        missing = self._lengths - common
        surplus = np.array([len(text) for text in texts])[:, None] - common
        scores = common - MISSING_LETTER_COST * missing - SURPLUS_LETTER_COST * surplus
        scores += WHOLE_WORD_BONUS * (missing + surplus == 0)
        # Each token belongs to the word that explains the most: MASSEY FERGUSON is no Ferguson.
        explained = np.where(scores >= LEAST_SCORE, common - SURPLUS_LETTER_COST * surplus, 0)
        by_token = np.zeros(len(tokens))
        for span, best in zip(spans, explained.max(axis=1), strict=True):
            by_token[span] = np.maximum(by_token[span], best)
        for row, column in zip(*np.nonzero(explained), strict=True):
            if explained[row, column] >= by_token[spans[row]].max():
                make, kind, word = self._words[int(column)]
                score, extra = float(scores[row, column]), int(surplus[row, column])
                yield Match(make, kind, word, score, extra, spans[row], line)


def unknown_words(
    lines: Iterable[Lettering], matches: Sequence[Match]
) -> list[tuple[str, Lettering]]:
    """What is spelt out and is no known word, such as the name of a make that is not listed."""
    unknown = []
    for line in (line for line in lines if not _ADDRESS.search(line.text)):
        taken = {
            at
            for match in matches
            if match.line == line and not match.surplus
            for at in match.tokens
        }
        words = enumerate(tokens_of(line.text))
        unknown += [(word, line) for at, word in words if word.isalpha() and at not in taken]
    return unknown


def cross_checked(lines: Sequence[Lettering]) -> list[Lettering]:
    """Of several views. A word that is read now this way, now that, is not read surely."""
    texts = [line.text.upper() for line in lines]
    alike = cdist(texts, texts, scorer=LCSseq.normalized_similarity) >= _SAME_WORD_SIMILARITY
    checked = (
        replace(line, confidence=line.confidence * texts.count(text) / int(row.sum()))
        for line, text, row in zip(lines, texts, alike, strict=True)
    )
    return list(dict.fromkeys(checked))


def _pattern(model: str) -> str:
    return r"\d".join("".join(tokens_of(part)) for part in model.split("#"))
