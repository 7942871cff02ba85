"""`tray train` and `tray evaluate`."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from livecam.errors import SourceError, UsageError
from livecam.files.targets import Target
from livecam.options import EvaluateOptions, Learner, PathLike, TrainOptions
from livecam.options.keywords import EvaluateKeywords, TrainKeywords
from livecam.runtime.progress import Progress, no_progress
from livecam.runtime.threads import parallel_map
from livecam.tray.learn import learners
from livecam.tray.learn.learners import NETWORK, PLAIN_NETWORK, SVM, Targets
from livecam.tray.learn.samples import Samples, read_samples
from livecam.tray.measure import descriptors
from livecam.tray.model import Classifier, TrayModel, read_tray_model
from livecam.tray.tally import UNKNOWN

LEAST_PER_CLASS = 5
MOST_CLASSES = 100
_MANY_SAMPLES = 2000
_SAME_SCALE_SHARE = 0.05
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


@TrainOptions.documented
def train(
    source: PathLike,
    output: PathLike,
    *,
    progress: Progress = no_progress,
    **keywords: Unpack[TrainKeywords],
) -> Evaluation:
    """Learn classes, save the model, and report how well it does in cross-validation.

    Args:
        source: A sub-folder of pictures for each class, or a labelled table.
        output: The model file to write.
        progress: Is told how far the work is.
    """
    options = TrainOptions.from_keywords("train", keywords)
    families = descriptors.checked_families(options.features)
    learner = options.learner
    with Target(Path(output), options.force, [Path(source)]) as target:
        samples = read_samples(source, families, options, labelled=True).of_families(families)
        data = _TrainingSet(samples)
        report = data.cross_validated(learner, options.folds, progress)
        scores = report.learners
        kept = max((SVM, NETWORK), key=scores.__getitem__) if learner == Learner.BEST else learner
        model = with_and_without_sizes(data.samples, lambda names: data.fit(kept, names=names))
        target.write(model.to_bytes())
    return replace(report, saved=str(kept))


@EvaluateOptions.documented
def evaluate(
    source: PathLike, *, progress: Progress = no_progress, **keywords: Unpack[EvaluateKeywords]
) -> Evaluation:
    """Measure a model on labelled data or, without one, cross-validate on that data.

    Args:
        source: A sub-folder of pictures for each class, or a labelled table.
        progress: Is told how far the work is.
    """
    options = EvaluateOptions.from_keywords("evaluate", keywords)
    families = descriptors.checked_families(options.features)
    if options.tray_model is None:
        samples = read_samples(source, families, options, labelled=True).of_families(families)
        data = _TrainingSet(samples)
        usual = 10 if len(data.targets) >= _MANY_SAMPLES else TrainOptions.folds
        return data.cross_validated(options.learner, options.folds or usual, progress)
    if options.features or options.folds or options.learner != Learner.BEST:
        raise UsageError("--features, --folds and --learner have no meaning with a saved model")
    model = read_tray_model(Path(options.tray_model))
    samples = read_samples(source, descriptors.FAMILIES, options, labelled=True)
    same_camera = options.same_camera
    if not same_camera and samples.unit == model.unit == "table" and _in_range(model, samples):
        log.warning("Sizes are compared: their mean is within 5% of the model's")
        same_camera = True
    classifier = model.classifier_for(samples.unit, same_camera, samples.names)
    chosen, known = classifier.judge(samples.columns(classifier.names))
    return _evaluation(
        f"the model {options.tray_model}", samples, 0, classifier.classes, chosen, known, {}
    )


def _in_range(model: TrayModel, samples: Samples) -> bool:
    """Neither table states a unit. Another camera would shift every size one way."""
    if not (own := model.sized) or not set(own.names) <= set(samples.names):
        return False
    means = descriptors.as_features(own.names, samples.columns(own.names)).mean(axis=0)
    sizes = [descriptors.FAMILY_OF.get(name) == descriptors.SIZE for name in own.names]
    return bool(np.abs(means - own.arrays["mean"])[sizes].max() < _SAME_SCALE_SHARE)


def with_and_without_sizes(samples: Samples, fit: Callable[[list[str]], Classifier]) -> TrayModel:
    """`fit` takes the names of the measures to use."""
    unsized = [
        name for name in samples.names if descriptors.FAMILY_OF.get(name) != descriptors.SIZE
    ]
    sized = fit(samples.names) if unsized != samples.names else None
    return TrayModel(samples.unit, sized, fit(unsized) if unsized else None)


class _TrainingSet:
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
        everything = np.arange(len(self.targets))
        count = len(self.targets)
        splits, by_picture = self._splits(everything, folds)
        tried = [SVM, NETWORK, PLAIN_NETWORK]
        if learner == Learner.BEST:
            tried.insert(0, learner)
        chosen = {name: np.zeros(count, np.int64) for name in tried}
        known = np.zeros(count, np.bool_)
        # Folds run side by side, where BLAS's own threads would spin against each other.
        with (
            progress("Validating", len(splits)) as advance,
            learners.one_blas_thread(),
            learners.expected_warnings,
        ):
            answers = parallel_map(lambda split: self._answers(split, learner), splits)
            for (_, tested), (own, own_known) in zip(splits, answers, strict=True):
                known[tested] = own_known
                for name in tried:
                    chosen[name][tested] = own[name]
                advance(1)
        method = f"{len(splits)}-fold cross-validation"
        if by_picture:
            method += ", by picture"
        scores = {str(name): float((chosen[name] == self.targets).mean()) for name in tried}
        return _evaluation(
            method, self.samples, self._duplicates, self.classes, chosen[learner], known, scores
        )

    def _answers(self, split: Split, learner: str) -> tuple[dict[str, Targets], Any]:
        judged = {name: self._judged(name, split) for name in (SVM, NETWORK, PLAIN_NETWORK)}
        answers = {name: chosen for name, (chosen, _) in judged.items()}
        if learner == Learner.BEST:
            inner = self._splits(split[0], 4)[0][: 1 if len(split[0]) >= _MANY_SAMPLES else None]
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
    pairs = Counter(zip(truth, (classes[i] for i in chosen), strict=True))
    sizes = Counter(truth)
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
