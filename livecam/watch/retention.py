"""Deleting old clips, and nothing else."""

import logging
import os
import time
from collections.abc import Container
from contextlib import suppress

from livecam.archive import listing
from livecam.archive.store import Store
from livecam.archive.videos import CLIP_NAME

# A clip that has just been written may not have its rows yet.
_FRESH_SECONDS = 5.0

log = logging.getLogger(__name__)


def delete_old_clips(
    store: Store, keep_seconds: float | None, keep_bytes: float | None, under_way: Container[object]
) -> int:
    """The oldest go first. Those of corrected and starred sightings count towards the size, but
    stay. Returns how many went."""
    clips = sorted(_own_clips(store))
    excess = sum(size for _, _, size in clips) - keep_bytes if keep_bytes else 0.0
    too_old = time.time() - keep_seconds if keep_seconds else 0.0
    if not clips or (excess <= 0 and clips[0][0] >= too_old):
        return 0
    listing.bring_up_to_date(store)
    deleted = 0
    with store.lock("sightings"):
        kept = listing.kept_clips(store)
        for changed, name, size in clips:
            if (excess <= 0 and changed >= too_old) or changed > time.time() - _FRESH_SECONDS:
                break
            if name not in kept and name not in under_way:
                with suppress(OSError):  # Windows keeps one that is being played.
                    (store.folder / name).unlink()
                    excess -= size
                    deleted += 1
        if deleted:
            log.info("Deleted old clips: %d", deleted)
            listing.note_change(store)
    return deleted


def _own_clips(store: Store) -> list[tuple[float, str, int]]:
    """Each with its time and its size. Other files in their folder are the user's."""
    clips = []
    with suppress(FileNotFoundError), os.scandir(store.folder / "clips") as entries:
        for entry in entries:
            if CLIP_NAME.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    status = entry.stat()
                    clips.append((status.st_mtime, f"clips/{entry.name}", status.st_size))
    return clips
