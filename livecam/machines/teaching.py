"""Teaching: the user's photos become exemplars beside the built-in ones."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from livecam import boxes
from livecam.errors import ModelError, SourceError
from livecam.images import Floats, Image, fitted, resized, size_of
from livecam.machines import describing, locating
from livecam.machines.liveries import Liveries
from livecam.machines.model import BrandModel, Exemplars
from livecam.machines.model_file import BUILT_IN, Lesson, StoredModel, read_model, to_bytes
from livecam.machines.naming import Namer
from livecam.machines.network import Network, shared_network
from livecam.machines.photos import NO_MACHINE, UNLABELLED, Photo, read_folder
from livecam.machines.regression import Regression, exemplars_of, features_of, held_out_evidence
from livecam.machines.specimens import Specimen, digest, prominence, specimen_of
from livecam.sinks.pictures import jpeg_bytes
from livecam.threads import in_order

LEAST_PHOTOS = 5
MOST_PHOTOS = 5000
# Built-in photos stop counting against a taught name when this part of its photos is nearest to
# one make of them: they are probably of the same make.
_LOOKALIKE = 0.4
# A built-in brand's photos score about this when they are left out.
USUAL_SCORE, MOST_GAIN = 0.5, 1.3
_CROP_SIZE, _CROP_MARGIN = (480, 480), 0.18
_TAUGHT_FINDER_SCORE = 0.75

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NameReport:
    """What each photo got when it was left out, with any others of its source."""

    name: str
    photos: int
    named: int
    wrong: int


@dataclass(frozen=True)
class TeachingReport:
    names: list[NameReport]
    without_machine: list[Path]
    unreadable: list[str]


def fingerprint(network: Network) -> str:
    return f"mobilenetv3-{network.fingerprint}-{describing.VERSION}"


def load_model(path: Path | None, network: Network) -> BrandModel:
    stored = read_model(path or BUILT_IN)
    if stored.model.network == fingerprint(network):
        return stored.model
    if not stored.lessons:
        raise ModelError(f"{path or BUILT_IN} was fitted on another network, and keeps no photos")
    log.info("%s was taught on another network: refitting it from the photos it keeps", path)
    return learn(stored.lessons, stored.only_taught, load_model(None, network), network)[0]


def teach(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    only: bool = False,
    force: bool = False,
    weights: str | os.PathLike[str] | None = None,
) -> TeachingReport:
    """Learn from one sub-folder of photos for each name, and save the model.

    With `only`, the taught names replace the built-in brands.
    """
    from livecam.sinks.target import Target

    photos = [photo for photo in read_folder(Path(folder)) if photo.name != UNLABELLED]
    if len(photos) > MOST_PHOTOS:
        raise SourceError(f"{folder} holds {len(photos)} photos, past the limit of {MOST_PHOTOS}")
    _check_counts(photos, photos, "")
    with Target(Path(output), force, [photo.path for photo in photos]) as target:
        network = shared_network(Path(weights) if weights else None)
        base = load_model(None, network)
        outcomes = list(in_order(lambda photo: lesson_from(photo, base, network), photos))
        lessons = [outcome for outcome in outcomes if isinstance(outcome, Lesson)]
        _check_counts(photos, lessons, " that show a machine")
        model, names = learn(lessons, only, base, network)
        target.write(to_bytes(StoredModel(model, lessons, only)))
    empty = [p.path for p, outcome in zip(photos, outcomes, strict=True) if outcome is None]
    return TeachingReport(names, empty, [o for o in outcomes if isinstance(o, str)])


def learn(
    lessons: Sequence[Lesson], only: bool, base: BrandModel, network: Network
) -> tuple[BrandModel, list[NameReport]]:
    specimens = list(in_order(lambda lesson: _specimen_from(lesson, network), lessons))
    new = exemplars_of(specimens, base.space, first_source=max(base.exemplars.sources) + 1)
    taught = [name for name in dict.fromkeys(new.names) if name != NO_MACHINE]
    brands = list(dict.fromkeys([*([] if only else base.brands), *taught]))
    exemplars = _joined(base.exemplars, new, _lookalikes(base.exemplars, new) - set(brands))
    regression = Regression(exemplars, brands)
    vectors = [base.space.embed(features_of(specimen)) for specimen in specimens]
    scores = regression.held_out_scores(vectors, new.sources)
    gains = _gains(brands, specimens, scores)
    model = replace(
        base,
        exemplars=exemplars,
        weights=regression.weights * gains,
        brands=brands,
        taught=taught,
        tentative=[brand for brand in base.tentative if brand not in taught],
        photos=[*base.photos, *(lesson.digest for lesson in lessons)],
    )
    return model, _expectations(model, specimens, [own * gains for own in scores])


def _gains(brands: list[str], specimens: Sequence[Specimen], scores: Sequence[Floats]) -> Floats:
    """A few exemplars give lower scores than the dozens that confidence was calibrated on."""
    gains = np.ones(scores[0].shape[1], np.float32)
    for column, brand in enumerate(brands):
        pairs = zip(specimens, scores, strict=True)
        own = [rows[0, column] for specimen, rows in pairs if specimen.photo.name == brand]
        if own:
            gains[column] = np.clip(USUAL_SCORE / max(np.mean(own), 1e-3), 1, MOST_GAIN)
    return gains


def _check_counts(photos: Iterable[Photo], usable: Iterable[Photo | Lesson], which: str) -> None:
    counts = Counter(item.name for item in usable)
    names = [name for name in dict.fromkeys(photo.name for photo in photos) if name != NO_MACHINE]
    if not names:
        raise SourceError("there is no name to learn: `none` is for photos without a machine")
    for name in (name for name in names if counts[name] < LEAST_PHOTOS):
        raise SourceError(f"{name} needs {LEAST_PHOTOS} photos{which}, and has {counts[name]}")


def lesson_from(photo: Photo, base: BrandModel, network: Network) -> Lesson | str | None:
    """The photo's main machine; or why it cannot be read; or None if it shows no machine."""
    from livecam.sources.pictures import read_picture

    try:
        image = read_picture(photo.path)
    except SourceError as error:
        return str(error)
    for spot in sorted(locating.find_all(network, image), key=prominence, reverse=True):
        description = describing.describe(network, describing.crop_of(image, spot.box))
        # The user says that there is one, so a lower bar will do.
        if base.evidence(description, spot.score).presence > -1.5:
            return Lesson(photo.name, photo.source, *_cut_out(image, spot.box), digest(photo.path))
    return None


def _cut_out(image: Image, box: boxes.Box) -> tuple[bytes, list[float]]:
    left, top, right, bottom = boxes.pixel_box(boxes.grown(box, _CROP_MARGIN), size_of(image))
    crop = image[top:bottom, left:right]
    small = resized(crop, min(size_of(crop), fitted(size_of(crop), _CROP_SIZE)))
    inside = (box - (left, top, left, top)) * small.shape[1] / crop.shape[1]
    return jpeg_bytes(small, 92), inside.tolist()


def _specimen_from(lesson: Lesson, network: Network) -> Specimen:
    image = cv2.imdecode(np.frombuffer(lesson.jpeg, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise ModelError(f"the model's photos of {lesson.name} are damaged")
    spot = locating.Spot(np.array(lesson.box), _TAUGHT_FINDER_SCORE)
    return specimen_of(network, np.asarray(image), spot, Photo(Path(), lesson.name, lesson.source))


def _lookalikes(old: Exemplars, new: Exemplars) -> set[str]:
    nearest = np.array(old.names)[(new.vectors @ old.vectors.T).argmax(axis=1)]
    votes, sizes = Counter(zip(new.names, nearest.tolist(), strict=True)), Counter(new.names)
    alike = {make for (name, make), count in votes.items() if count >= _LOOKALIKE * sizes[name]}
    return alike - {NO_MACHINE}


def _joined(old: Exemplars, new: Exemplars, unlabel: set[str]) -> Exemplars:
    names = [UNLABELLED if name in unlabel else name for name in old.names]
    codes = np.concatenate([old.codes, new.codes])
    return Exemplars(codes, names + new.names, old.kinds + new.kinds, old.sources + new.sources)


def _expectations(
    model: BrandModel, specimens: Sequence[Specimen], scores: Sequence[Floats]
) -> list[NameReport]:
    namer, answers = Namer(model, Liveries()), Counter[tuple[str, str]]()
    for specimen, own in zip(specimens, scores, strict=True):
        name, shown = (
            specimen.photo.name,
            namer.verdict(held_out_evidence(specimen, own, model)[0]).brand,
        )
        answers.update(
            [(name, "photos"), (name, "named" if shown == name else "wrong" if shown else "")]
        )
    return [
        NameReport(name, *(answers[name, what] for what in ("photos", "named", "wrong")))
        for name in model.taught
    ]
