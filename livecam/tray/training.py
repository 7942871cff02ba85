"""`tray train` and `tray evaluate`."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from livecam.errors import SourceError, UsageError
from livecam.options import FOLDS, Learner, checked_choice
from livecam.progress import Progress, no_progress
from livecam.sinks.target import Target
from livecam.sources.folders import PathLike
from livecam.threads import in_order
from livecam.tray import describing, learners
from livecam.tray.learners import NETWORK, PLAIN_NETWORK, SVM, Targets
from livecam.tray.model import Classifier, TrayModel, read_tray_model
from livecam.tray.samples import Samples, read_samples
from livecam.tray.tally import UNKNOWN

LEAST_PER_CLASS, MOST_CLASSES = 5, 100
_MANY = 2000
_SAME_SCALE = 0.05
Split = tuple[Targets, Targets]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    method: str
    samples: int
    duplicates: int
    """Removed beforehand."""
    accuracy: float
    """Of the likeliest class, also where the object is `unknown`."""
    unknown: float
    learners: dict[str, float]
    """The accuracy of each, in cross-validation."""
    per_class: dict[str, float]
    confusion: dict[str, dict[str, int]]
    """For each true class, how often it got each."""
    failures: list[str]
    saved: str | None = None
    """The learner that `train` has kept."""


def train(
    source: PathLike,
    output: PathLike,
    *,
    learner: str = Learner.BEST,
    features: Iterable[str] | None = None,
    scale: float | None = None,
    class_column: str | None = None,
    folds: int = FOLDS.default,
    force: bool = False,
    progress: Progress = no_progress,
) -> Evaluation:
    """Learn from a folder for each class or from a labelled table, and save the model."""
    families, learner = (
        describing.checked_families(features),
        checked_choice("learner", learner, Learner),
    )
    with Target(Path(output), force, [Path(source)]) as target:
        samples = read_samples(source, families, scale, class_column, True).of_families(families)
        lesson = _Lesson(samples)
        report = lesson.cross_validated(learner, folds, progress)
        scores = report.learners
        kept = max((SVM, NETWORK), key=scores.__getitem__) if learner == Learner.BEST else learner
        model = with_and_without_sizes(lesson.samples, lambda names: lesson.fit(kept, names=names))
        target.write(model.to_bytes())
    return replace(report, saved=str(kept))


def evaluate(
    source: PathLike,
    *,
    tray_model: PathLike | None = None,
    same_camera: bool = False,
    learner: str = Learner.BEST,
    features: Iterable[str] | None = None,
    scale: float | None = None,
    class_column: str | None = None,
    folds: int | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Measure a model on labelled data or, without one, cross-validate on that data."""
    families, learner = (
        describing.checked_families(features),
        checked_choice("learner", learner, Learner),
    )
    if tray_model is None:
        lesson = _Lesson(
            read_samples(source, families, scale, class_column, True).of_families(families)
        )
        usual = 10 if len(lesson.targets) >= _MANY else FOLDS.default
        return lesson.cross_validated(learner, usual if folds is None else folds, progress)
    if features or folds or learner != Learner.BEST:
        raise UsageError("--features, --folds and --learner are for cross-validation, not a model")
    model = read_tray_model(Path(tray_model))
    samples = read_samples(source, describing.FAMILIES, scale, class_column, True)
    if not same_camera and samples.unit == model.unit == "table" and _in_range(model, samples):
        log.warning("Sizes are compared: their mean is within 5% of the model's")
        same_camera = True
    classifier = model.classifier_for(samples.unit, same_camera, samples.names)
    chosen, known = classifier.judge(samples.columns(classifier.names))
    return _evaluation(f"the model {tray_model}", samples, 0, classifier.classes, chosen, known, {})


def _in_range(model: TrayModel, samples: Samples) -> bool:
    """Neither table states a unit. Another camera would shift every size one way."""
    if not (own := model.sized) or not set(own.names) <= set(samples.names):
        return False
    means = describing.as_features(own.names, samples.columns(own.names)).mean(axis=0)
    sizes = [describing.FAMILY_OF.get(name) == describing.SIZE for name in own.names]
    return bool(np.abs(means - own.arrays["mean"])[sizes].max() < _SAME_SCALE)


def with_and_without_sizes(samples: Samples, fit: Any) -> TrayModel:
    """`fit` takes the names of the measures to use."""
    unsized = [name for name in samples.names if describing.FAMILY_OF.get(name) != describing.SIZE]
    sized = fit(samples.names) if unsized != samples.names else None
    return TrayModel(samples.unit, sized, fit(unsized) if unsized else None)


class _Lesson:
    def __init__(self, given: Samples) -> None:
        self.samples = given.without_duplicates()
        self._duplicates = len(given.values) - len(self.samples.values)
        sizes = Counter(self.samples.labels)
        self.classes = sorted(sizes)
        if not 2 <= len(sizes) <= MOST_CLASSES:
            raise SourceError(f"2 to {MOST_CLASSES} classes are needed, not {len(sizes)}")
        for name in self.classes:
            if sizes[name] < LEAST_PER_CLASS:
                raise SourceError(
                    f"the class {name} needs {LEAST_PER_CLASS} distinct objects, not {sizes[name]}"
                )
            if name == UNKNOWN:
                raise SourceError(f"`{UNKNOWN}` is kept for objects of no class; rename that class")
        self.targets = np.searchsorted(self.classes, self.samples.labels or [])

    def fit(
        self, learner: str, rows: Any = slice(None), names: list[str] | None = None
    ) -> Classifier:
        names = names or self.samples.names
        values = self.samples.columns(names)[rows]
        return learners.fit(learner, names, values, self.targets[rows], self.classes)

    def cross_validated(self, learner: str, folds: int, progress: Progress) -> Evaluation:
        """Everything is fitted within each fold, and so is the choice of the best learner."""
        everything, count = np.arange(len(self.targets)), len(self.targets)
        splits, by_picture = self._splits(everything, FOLDS.checked(folds))
        tried = [learner] * (learner == Learner.BEST) + [SVM, NETWORK, PLAIN_NETWORK]
        chosen, known = (
            {name: np.zeros(count, np.int64) for name in tried},
            np.zeros(count, np.bool_),
        )
        # Folds run side by side, where BLAS's own threads would spin against each other.
        with (
            progress("Validating", len(splits)) as advance,
            learners.one_blas_thread,
            learners.expected_warnings,
        ):
            answers = in_order(lambda split: self._answers(split, learner), splits)
            for (_, tested), (own, own_known) in zip(splits, answers, strict=True):
                known[tested] = own_known
                for name in tried:
                    chosen[name][tested] = own[name]
                advance(1)
        method = f"{len(splits)}-fold cross-validation{', by picture' * by_picture}"
        scores = {str(name): float((chosen[name] == self.targets).mean()) for name in tried}
        return _evaluation(
            method, self.samples, self._duplicates, self.classes, chosen[learner], known, scores
        )

    def _answers(self, split: Split, learner: str) -> tuple[dict[str, Targets], Any]:
        judged = {name: self._judged(name, split) for name in (SVM, NETWORK, PLAIN_NETWORK)}
        answers = {name: chosen for name, (chosen, _) in judged.items()}
        if learner == Learner.BEST:
            inner = self._splits(split[0], 4)[0][: 1 if len(split[0]) >= _MANY else None]
            hits = {
                name: sum((self._judged(name, s)[0] == self.targets[s[1]]).sum() for s in inner)
                for name in (SVM, NETWORK)
            }
            answers[learner] = answers[max(hits, key=hits.__getitem__)]
        return answers, judged[SVM][1]

    def _judged(self, learner: str, split: Split) -> tuple[Targets, Any]:
        return self.fit(learner, split[0]).judge(self.samples.values[split[1]])

    def _splits(self, rows: Targets, folds: int) -> tuple[list[Split], bool]:
        """Objects of one picture share its light, so they stay together if pictures suffice."""
        from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

        targets = self.targets[rows]
        pictures = np.unique([self.samples.origins[row][0] for row in rows], return_inverse=True)[1]
        folds = min(folds, int(np.bincount(targets).min()))
        fewest = min(len(set(pictures[targets == target])) for target in set(targets))
        by_picture = fewest >= folds and pictures.max() + 1 < len(rows)
        kind = StratifiedGroupKFold if by_picture else StratifiedKFold
        parts: Iterator[Split] = kind(folds, shuffle=True, random_state=0).split(
            rows, targets, pictures if by_picture else None
        )
        return [(rows[fitted], rows[tested]) for fitted, tested in parts], bool(by_picture)


def _evaluation(
    method: str,
    samples: Samples,
    duplicates: int,
    classes: list[str],
    chosen: Targets,
    known: Any,
    scores: dict[str, float],
) -> Evaluation:
    spelling = {name.casefold(): name for name in classes}
    truth = [spelling.get(label.casefold(), label) for label in samples.labels or []]
    pairs, sizes = Counter(zip(truth, (classes[i] for i in chosen), strict=True)), Counter(truth)
    return Evaluation(
        method,
        len(truth),
        duplicates,
        accuracy=sum(pairs[name, name] for name in sizes) / len(truth),
        unknown=float(1 - known.mean()),
        learners=scores,
        per_class={name: pairs[name, name] / sizes[name] for name in sorted(sizes)},
        confusion={name: {got: pairs[name, got] for got in classes} for name in sorted(sizes)},
        failures=samples.failures,
    )
