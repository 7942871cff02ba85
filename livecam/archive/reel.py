"""`reel`: chosen sightings, one after another, as one video."""

import math
import os
import re
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import cache
from pathlib import Path
from typing import Any, Unpack

from livecam.archive import clips, publishing
from livecam.archive.sightings import Archive, Sighting, StoredSighting
from livecam.errors import SourceError, UsageError
from livecam.files.targets import Target
from livecam.machines.areas import Areas
from livecam.machines.brands.makes import slug, without_accents
from livecam.machines.tracking.records import TrackRecord
from livecam.options import PathLike, ReelOptions
from livecam.options.keywords import ReelKeywords
from livecam.runtime.progress import Progress, no_progress
from livecam.sinks.encoder import CONTAINERS
from livecam.sources.reel import Stretch
from livecam.sources.skimming import Skimmer


@dataclass(frozen=True)
class ReelResult:
    sightings: list[Sighting]
    """Those that it shows."""
    seconds: float
    missing: list[Sighting]
    """Those that were chosen, but have neither a video nor a clip at hand."""


@dataclass(frozen=True)
class _Cut:
    clock: datetime | None
    stretch: Stretch
    tracks: list[TrackRecord] | None
    areas: Areas = field(default_factory=Areas)


@ReelOptions.documented
def reel(
    folder: PathLike,
    output: PathLike,
    *,
    progress: Progress = no_progress,
    **keywords: Unpack[ReelKeywords],
) -> ReelResult:
    """Cut sightings into one video with sound, in the order of time.

    Args:
        folder: A folder of sightings.
        output: The clip to write, an .mp4 file.
        progress: Is told how far the work is.
    """
    options = ReelOptions.from_keywords("reel", keywords)
    if Path(output).suffix.lower() not in CONTAINERS:
        raise UsageError(f"cannot save a reel as {output}: use .mp4")
    style = clips.ClipStyle.of(options)
    home = Path(os.path.abspath(folder))
    with publishing.open_existing(folder) as store:
        rows = publishing.rows_of(store)
        wanted = {row.id: row for row in rows if _is_chosen(row, options)}
        files = {name for row in wanted.values() for name in (row.file, row.last_file)}
        # Other machines in the same videos are drawn too.
        archive = Archive(store, (row.id for row in rows if row.file in files))
    chosen = [
        (one, wanted[one.identity.id]) for one in archive.sightings if one.identity.id in wanted
    ]
    if not chosen:
        labels = ", ".join(sorted({row.label for row in rows})) or "none"
        raise SourceError(f"no sighting in {folder} is selected; its names are: {labels}")
    cuts, missing = _cuts(archive, chosen, home)
    if not cuts:
        raise SourceError(
            f"the videos of these sightings cannot be found, such as {missing[0].file}"
        )
    stretches = [cut.stretch for cut in cuts]
    target = Target(Path(output), options.force, [stretch.path for stretch in stretches])
    tracks, areas = [cut.tracks for cut in cuts], [cut.areas for cut in cuts]
    task = clips.ClipTask(str(output), stretches, tracks, style, target.draft, areas)
    with progress("Cutting", task.seconds) as advance:
        clips.write_clip(task, target, advance)
    return ReelResult([row for _, row in chosen if row not in missing], task.seconds, missing)


def _cuts(
    archive: Archive, chosen: list[tuple[StoredSighting, Sighting]], folder: Path
) -> tuple[list[_Cut], list[Sighting]]:
    """From the videos, where machines that are there together share their footage; else from
    the clips, which are annotated already."""
    is_at_hand = cache(lambda key: archive.links[key].video.is_at_hand)
    members = []
    from_clips: dict[str, _Cut] = {}
    missing = []
    for stored, row in chosen:
        if all(is_at_hand(link.video.key) for link, _, _ in stored.on_screen()):
            members += stored.members
        elif row.clip:
            from_clips.setdefault(row.clip, _whole_clip(folder / row.clip, row.clock_start))
        else:
            missing.append(row)
    named = clips.named_tracks(archive)
    cuts = [
        _Cut(
            link.clock_at(start),
            clips.stretch_of(link, start, end),
            clips.tracks_within(named[chain], link, start, end),
            archive.areas_of(link.video),
        )
        for chain, link, start, end in clips.worth_watching(members)
        if is_at_hand(link.video.key)
    ]
    cuts += from_clips.values()
    cuts.sort(key=lambda cut: cut.clock.timestamp() if cut.clock else math.inf)
    return cuts, missing


def _whole_clip(path: Path, clock: datetime | None) -> _Cut:
    with closing(Skimmer.of_file(path)) as reader:
        return _Cut(clock, Stretch(path, 0.0, reader.length()[0]), None)


def _is_chosen(sighting: Sighting, options: ReelOptions) -> bool:
    own = {_plain(name) for name in (sighting.brand, sighting.make, sighting.label) if name}
    if options.brands and own.isdisjoint(map(_plain, options.brands)):
        return False
    since, until = _limit("--from", options.since), _limit("--to", options.until)
    return _is_in_order(since, sighting, is_start=True) and _is_in_order(
        until, sighting, is_start=False
    )


def _plain(name: str) -> str:
    return slug(without_accents(name))


def _limit(flag: str, given: str | date | None) -> date | time | float | None:
    if given is None or isinstance(given, date):
        return given
    text = str(given).strip()
    with suppress(ValueError):
        if re.fullmatch(r"\d{1,7}(\.\d*)?", text):
            return float(text)
        if re.fullmatch(r"\d\d?(:\d\d){1,2}", text):
            return time.fromisoformat(text if text[2] == ":" else f"0{text}")
        return (date if len(text) <= len("2026-08-01") else datetime).fromisoformat(text)
    raise UsageError(
        f"{flag} takes a day (2026-08-01), a moment (2026-08-01T14:30), a time of day (14:30)"
        f" or seconds, not {text!r}"
    )


def _is_in_order(limit: date | time | float | None, sighting: Sighting, is_start: bool) -> bool:
    """A sighting that reaches past a limit is taken whole. One without a clock has no day."""
    if limit is None:
        return True
    clock = sighting.clock_end if is_start else sighting.clock_start
    own: Any
    if isinstance(limit, float):
        own = sighting.end if is_start else sighting.start
    elif clock is None:
        return False
    elif isinstance(limit, datetime):
        own = clock.astimezone() if limit.tzinfo else clock.replace(tzinfo=None)
    else:
        own = clock.date() if isinstance(limit, date) else clock.time()
    return bool(own >= limit if is_start else own <= limit)
