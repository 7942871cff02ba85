"""From format 1 of a store to format 2, in one transaction."""

import ast
import io
import json
import re
import sqlite3
from dataclasses import asdict

import numpy as np
import PIL.Image

from livecam.archive.serialization import Json, part_to_json
from livecam.archive.videos import Part, Video
from livecam.imaging.images import Size, bgr_color
from livecam.machines import paint
from livecam.machines.brands.makes import built_in_catalogue
from livecam.machines.machine import Candidate, Machine
from livecam.machines.paint import Appearance
from livecam.machines.tracking.records import Picture, TrackRecord
from livecam.urls import is_url, shown

# In format 1, a name had to be shown for this long, and for this share of the time that any was.
_LEAST_NAMED_SECONDS, _LEAST_NAMED_SHARE = 0.3, 0.75
_SHORTEST_SECONDS = 0.6


def migrate(database: sqlite3.Connection) -> None:
    parts = database.execute(
        "SELECT key, number, record FROM parts ORDER BY key, number"
    ).fetchall()
    began: dict[str, float] = {}
    counts: dict[str, int] = {}
    for key, number, text in parts:
        old = json.loads(text)
        tracks = [_track(x, _frame_size(x, database), f"{key} {number}") for x in old["visits"]]
        pictured = [(min(began.get(key, 0.0), old["reached"]), old["reached"])]
        began[key] = old["reached"]
        counts[key] = counts.get(key, 0) + 1
        record = json.dumps(part_to_json(Part(tracks, pictured, old["views"], old["problem"])))
        database.execute("REPLACE INTO parts VALUES (?, ?, ?)", (key, number, record))

    olds = [json.loads(text) for (text,) in database.execute("SELECT record FROM videos")]
    database.execute("DELETE FROM videos")
    for old in filter(None, map(_without_passwords, olds)):
        key = old["key"] or old["path"]
        is_whole = old["key"] and not old["error"] and counts.get(key, 0) >= len(old["cuts"])
        stamp = old["stamp"] if old["key"] else ""
        new = {
            "key": key,
            "stamp": stamp,
            "scan": key if is_whole else "",
            "wanted_scan": old["key"],
        }
        record = json.dumps(asdict(Video(**old | new)))
        database.execute("REPLACE INTO videos VALUES (?, ?)", (json.dumps(key), record))

    keys = {old["path"]: old["key"] for old in olds}
    for name, text in database.execute("SELECT name, record FROM written").fetchall():
        if isinstance(note := json.loads(text), dict):  # A clip's.
            colors, pca, view, size, crf = ast.literal_eval(note["recipe"])
            style = {"colors": colors, "pca": pca, "view": view, "size": size, "crf": crf}
            sources = [[keys.get(path, path), start, end] for path, start, end in note["sources"]]
            record = json.dumps({"style": style, "sources": sources, "labels": None})
            database.execute("REPLACE INTO written VALUES (?, ?)", (name, record))


def _without_passwords(old: Json) -> Json | None:
    """0.2.0 cut a stream's name at its last @, which may have left a part of the query. It also
    kept a URL that was given to `scan`, as a file that does not exist."""
    path = old["path"]
    if old["root"] is None and is_url(path):
        return old | {"path": shown(path)}
    was_url = not old["key"] and re.search(r"[/\\][a-z][a-z\d+]+:[/\\]", path, re.IGNORECASE)
    return None if was_url else old


def _frame_size(old: Json, database: sqlite3.Connection) -> Size:
    query = "SELECT jpeg FROM stills WHERE digest = ?"
    (jpeg,) = database.execute(query, (old["still"]["digest"],)).fetchone()
    return PIL.Image.open(io.BytesIO(jpeg)).size


def _track(old: Json, frame: Size, part: str) -> TrackRecord:
    still, start, end = old["still"], old["start"], old["end"]
    colors = np.array([[bgr_color(color) for color in still["paint"]]], np.uint8)
    return TrackRecord(
        _path(old),
        frame,
        _machine(old),
        Appearance(paint.colour_bins(colors)[0].mean(axis=0)),
        detections=1 if end - start < _SHORTEST_SECONDS else 5,
        moved=old["moved"],
        motion_spans=[tuple(span) for span in old["stirs"]],
        vacated=True,
        still=Picture(still["merit"], still["box"], still["digest"]),
        judged_in=part,
    )


def _path(old: Json) -> np.ndarray:
    """All that is known: where it was at each end, how fast it went there, and its still."""
    start, end = old["start"], old["end"]
    first, last = np.array([start, *old["first_box"]]), np.array([end, *old["last_box"]])
    reach = min(1.5, (end - start) / 3)
    after = first + reach * np.array([1, *old["first_velocity"] * 2])
    before = last - reach * np.array([1, *old["velocity"] * 2])
    still = [old["still"]["time"], *old["still"]["box"]]
    middle = [still] if after[0] < still[0] < before[0] else []
    return np.array([first, after, *middle, before, last], float)


def _machine(old: Json) -> Machine:
    def leader(tally: dict[str, float]) -> str | None:
        return max(sorted(tally), key=tally.__getitem__, default=None)

    guess = leader(old["candidates"])
    named = old["named"]
    seconds = named.get(guess, 0.0)
    is_sure = seconds >= max(_LEAST_NAMED_SECONDS, _LEAST_NAMED_SHARE * sum(named.values()))
    if is_sure:
        confidence = old["named_confidence"][guess] / seconds
    else:
        confidence = old["candidates"].get(guess, 0.0) / max(sum(old["kinds"].values()), 1e-9)
    return Machine(
        0,
        leader(old["kinds"]) or "other",
        guess if is_sure else None,
        confidence,
        [Candidate(guess, confidence)] if guess else [],
        tuple(old["still"]["box"]),
        old["still"]["paint"],
        old["titles"][guess] if is_sure else "Unknown",
        make=guess if is_sure and guess in built_in_catalogue().makes else None,
    )
