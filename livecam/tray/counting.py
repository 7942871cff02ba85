"""Counting and classifying: in one picture, in many files, or live."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from livecam.errors import SourceError, UsageError
from livecam.files.folders import as_paths, files_among
from livecam.files.pictures import FORMATS, picture_saver
from livecam.files.spreadsheets import csv_bytes
from livecam.files.targets import Target, check_target
from livecam.frame import Frame
from livecam.imaging.change import ChangeDetector
from livecam.imaging.images import Image, shrunk
from livecam.options import CountOptions, PathLike, TrayOptions
from livecam.options.keywords import CountKeywords, TrayKeywords
from livecam.runtime.threads import PeriodicJob, parallel_map
from livecam.sources import pictures
from livecam.tray.measure import descriptors, geometry
from livecam.tray.measure.geometry import MEASURES
from livecam.tray.model import Classifier, read_tray_model
from livecam.tray.segment.blobs import Blob
from livecam.tray.segment.objects import at_edge, segment
from livecam.tray.tally import SetAside, Tally, TrayObject, render_tray

LONGEST_SIDE = 2600
# A count takes about half of this, which leaves the frames their time.
_LIVE_PAUSE_SECONDS = 0.35

TABLE = "objects.csv"
PLACE_COLUMNS = "file", "id", "label", "left", "top", "right", "bottom", "at_edge", "unit"


class TrayCounter:
    """Counts picture after picture."""

    def __init__(self, options: TrayOptions) -> None:
        self._scale = options.scale
        self._coin = options.coin
        if options.scale and options.coin:
            raise UsageError("give --scale or --coin, but not both")
        self.unit = "mm" if options.scale or options.coin else "px"
        self._classifier: Classifier | None = None
        if options.tray_model:
            model = read_tray_model(Path(options.tray_model))
            self._classifier = model.classifier_for(
                self.unit, options.same_camera, descriptors.FAMILY_OF
            )

    def count(self, image: Image) -> Tally:
        small = shrunk(image, LONGEST_SIDE)
        zoom = image.shape[1] / small.shape[1]
        found = segment(small)
        blobs = found.blobs
        scale = self._scale
        if self._coin:
            scale = zoom * _coin_pixels(found.coins, small) / self._coin
        unit = zoom / (scale or 1)
        classifier = self._classifier
        labels: list[Any] = [None] * len(blobs)
        if classifier and blobs:
            families = {
                descriptors.FAMILY_OF[name] for name in classifier.names if name not in MEASURES
            }
            rows = [
                descriptors.describe(small[blob.window], blob, unit, families) for blob in blobs
            ]
            labels = classifier.labels(
                np.array([[row[n] for n in classifier.names] for row in rows])
            )
        objects = [
            TrayObject(id, label, at_edge(blob, small), blob, small[blob.window].copy(), zoom, unit)
            for id, (blob, label) in enumerate(zip(blobs, labels, strict=True), 1)
        ]
        aside = [SetAside("coin", coin.outline_at(zoom)) for coin in found.coins]
        aside += [SetAside("other", zoom * corners) for corners in found.others]
        classes = classifier.classes if classifier else []
        return Tally(objects, self.unit, classes, aside, found.doubt and str(found.doubt), scale)


def _coin_pixels(coins: list[Blob], image: Image) -> float:
    """Its diameter."""
    whole = [coin for coin in coins if not at_edge(coin, image)]
    if len(whole) != 1:
        raise SourceError(f"of no use with --coin, since {len(whole)} whole coins were found in it")
    return geometry.measures(whole[0])["EquivDiameter"]


@TrayOptions.documented
def count(image: Image | PathLike, **keywords: Unpack[TrayKeywords]) -> Tally:
    """Count and measure the objects in a picture.

    Args:
        image: Height x width x 3, uint8, BGR; or a picture's file.
    """
    options = TrayOptions.from_keywords("count", keywords)
    return TrayCounter(options).count(pictures.as_image(image))


@CountOptions.documented
def count_files(
    paths: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    **keywords: Unpack[CountKeywords],
) -> Iterator[tuple[Path, Tally | SourceError]]:
    """Yield each picture with its tally or its error.

    Args:
        paths: Pictures, and folders of them.
        output: A folder for annotated copies and a table, which is complete after the last.
    """
    options = CountOptions.from_keywords("count_files", keywords)
    folder = Path(output) if output else None
    counter = TrayCounter(options)
    given = as_paths(paths)
    files = list(files_among(given, pictures.SUFFIXES, folder))
    with ExitStack() as stack:
        save = None
        target = None
        rows = list[list[object]]()
        if folder:
            one = folder.suffix.lower() in FORMATS and not folder.is_dir()
            table = folder.with_suffix(".csv") if one else folder / TABLE
            check_target(table, options.force, files)
            save = picture_saver(folder, files, options.force, given)
            target = stack.enter_context(Target(table, options.force))

        def examine(path: Path) -> Tally | SourceError:
            try:
                image = pictures.read_picture(path)
                tally = counter.count(image)
            except SourceError as error:
                return error if str(path) in str(error) else SourceError(f"{path} is {error}")
            if save:
                save(path, render_tray(image, tally))
            return tally

        for path, outcome in zip(files, parallel_map(examine, files), strict=True):
            if target and isinstance(outcome, Tally):
                rows += _rows(path, outcome, options.profile)
            yield path, outcome
        if target:
            header = [*PLACE_COLUMNS, *MEASURES, "Red", "Green", "Blue"]
            if options.profile:
                header += geometry.PROFILE_NAMES
            target.write(csv_bytes([*header, "doubt"], rows))


def _rows(path: Path, tally: Tally, profile: bool) -> Iterator[list[object]]:
    for one in tally.objects:
        record = one.to_dict()
        place = str(path), one.id, one.label, *one.box, one.at_edge, tally.unit
        more = one.profile.round(4).tolist() if profile else []
        measures = (record[name] for name in MEASURES)
        yield [*place, *measures, *bytes.fromhex(one.color[1:]), *more, tally.doubt]


class LiveCounter:
    """Counts again when the tray has changed; in the `background`, without holding a frame back."""

    def __init__(self, options: TrayOptions, background: bool) -> None:
        self._counter = TrayCounter(options)
        self._job = PeriodicJob[Tally]("tray", background, _LIVE_PAUSE_SECONDS)
        self._changes = ChangeDetector(fine=True)
        self._tally = Tally([])

    def update(self, frame: Frame) -> Tally:
        if frame.picture:
            return self._count(frame)
        if self._job.restarts_at(frame.jumped, frame.image.shape):
            self._changes = ChangeDetector(fine=True)
            self._tally = Tally([])
            if not frame.arrived:  # A file may be paused, so no later frame would bring the count.
                self._changes.update(frame.image)
                self._tally = self._count(frame)
        self._tally = self._job.take() or self._tally
        if self._job.is_due(frame.time) and self._changes.update(frame.image).any():
            self._job.start_at(frame.time, lambda: self._count(frame))
            self._tally = self._job.take() or self._tally
        return self._tally

    def _count(self, frame: Frame) -> Tally:
        try:
            return self._counter.count(frame.image)
        except SourceError as error:  # The camera is not on a tray, or its coin, just now.
            return Tally([], doubt=f"the picture is {error}")
