"""`correct`: change one sighting, and all that shows it."""

import logging

from livecam.archive import clips, corrections, listing, publishing
from livecam.archive.sightings import Sighting
from livecam.errors import UsageError
from livecam.options import PathLike
from livecam.runtime.progress import Progress, no_progress
from livecam.runtime.workers import open_workers

log = logging.getLogger(__name__)


def correct(
    folder: PathLike,
    id: int,
    *,
    name: str | None = None,
    delete: bool = False,
    merge: int | None = None,
    progress: Progress = no_progress,
) -> Sighting | None:
    """Correct a sighting for good, and return it as it then is, or None if it is deleted.

    Args:
        folder: A folder of sightings.
        id: The sighting's number in the table.
        name: A make, a name of your own, or "Unknown". It brings a deleted sighting back.
        delete: It shows no machine.
        merge: The number of another sighting, which is a part of this one.
        progress: Is told how far the cutting of clips is.
    """

    if name is not None and not (name := corrections.tidied(name)):
        raise UsageError("the name is empty; `Unknown` takes a name away")
    if delete == (name is not None or merge is not None):
        raise UsageError("give --name or --merge, or else --delete alone")
    with publishing.open_existing(folder) as store, open_workers() as workers:
        id = corrections.apply(store, id, name, delete, merge)
        before = store.written()
        for problem in clips.cut_clips(store, None, workers, progress):
            log.warning("%s", problem.reason)
        publishing.publish(store)
        sighting = next(publishing.with_clips(store, listing.with_ids(store, [id])), None)
        if sighting and sighting.clip and name:
            note = store.written().get(sighting.clip)
            unchanged = note == before.get(sighting.clip)
            if unchanged and not any(sighting.label in x for x in (note or {}).get("labels") or []):
                log.warning("%s keeps its old label: its video cannot be found", sighting.clip)
    return sighting
