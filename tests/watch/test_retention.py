import os
import time
from pathlib import Path

import pytest

from livecam.archive import corrections, publishing
from livecam.watch.retention import delete_old_clips
from scripts.footage import season
from tests.archive.footage import contents, listed
from tests.support import wait_for
from tests.watch.farm import watching

DAY = 86_400


@pytest.fixture
def store():
    """Six visits, whose clips are 6 to 1 days old and 1000 bytes each."""
    with publishing.open_folder(Path("out"), force=False) as store:
        list(season.record(store, 600, every=100))
        publishing.publish(store)
        Path("out/clips/wedding.mp4").write_text("not livecam's")
        os.utime("out/clips/wedding.mp4", (0, 0))
        for age, row in enumerate(reversed(listed()), 1):
            Path("out", row["clip"]).write_bytes(bytes(1000))
            os.utime(Path("out", row["clip"]), (time.time() - age * DAY,) * 2)
        yield store


def with_clips(store):
    return [bool(row.clip) for row in publishing.rows_of(store)]


@pytest.mark.parametrize(
    ("days", "size", "left"),
    [
        (None, None, [1, 1, 1, 1, 1, 1]),
        (2.5, None, [1, 0, 1, 0, 1, 1]),
        (None, 5500, [1, 0, 1, 1, 1, 1]),
        (None, 3000, [1, 0, 1, 0, 0, 1]),
        (30, 1, [1, 0, 1, 0, 0, 0]),
    ],
)
def test_only_the_oldest_clips_go_and_never_a_corrected_or_starred_one(store, days, size, left):
    ids = [row["id"] for row in listed()]
    corrections.apply(store, ids[0], "Ours")
    corrections.star(store, ids[2], starred=True)
    others = {name: x for name, x in contents("out").items() if not name.match("clips/livecam*")}
    delete_old_clips(store, days and days * DAY, size, under_way=())
    assert with_clips(store) == left
    assert others.items() <= contents("out").items()


def test_a_starred_clip_stays_while_its_area_is_ignored_and_a_merged_one_too(store):
    ids = [row["id"] for row in listed()]
    clips = [Path("out", row["clip"]) for row in listed()]
    corrections.star(store, ids[0], starred=True)
    corrections.apply(store, ids[1], merge=ids[2])
    store.save_areas(["gate"], season.Areas(ignore=[(0, 0, 1, 1)]))
    delete_old_clips(store, 1, None, under_way=[f"clips/{clips[5].name}"])
    assert publishing.rows_of(store) == []
    assert [clip.exists() for clip in clips] == [1, 1, 1, 0, 0, 1]


def test_watch_deletes_by_its_settings_and_the_page_says_so():
    with publishing.open_folder(Path("out"), force=False) as store:
        list(season.record(store, 200, every=100))
        old, new = (Path("out", row.clip) for row in publishing.rows_of(store))
    os.utime(old, (time.time() - 3 * DAY,) * 2)
    with watching("keep_days = 2\n[cameras.gate]\nsource = 99") as service:
        wait_for(lambda: not old.exists())
        assert service.ask("/?day=all").text.count("Its clip is missing") == 1
        wait_for(lambda: [bool(row["clip"]) for row in listed()] == [False, True])
    assert new.exists()
