"""Videos, parts and tracks as the JSON that a store holds."""

import base64
from dataclasses import asdict, fields, replace
from datetime import datetime
from typing import Any

import numpy as np

from livecam.archive.chains import Link
from livecam.archive.videos import Content, Part, Video
from livecam.machines.machine import Candidate, Machine
from livecam.machines.paint import Appearance
from livecam.machines.tracking.records import Picture, TrackRecord

Json = dict[str, Any]


def video_from_json(record: Json) -> Video:
    content = record["content"] and Content(**record["content"])
    recordings = [tuple(recording) for recording in record["recordings"]]
    return replace(Video(**record), content=content, recordings=recordings)


def link_to_json(link: Link) -> Json:
    """Without its tracks."""
    clock = link.clock and [link.clock[0].isoformat(), link.clock[1]]
    return {"pictured": link.pictured, "offset": link.offset, "clock": clock}


def link_from_json(record: Json, video: Video) -> Link:
    clock = record["clock"] and (datetime.fromisoformat(record["clock"][0]), record["clock"][1])
    pictured = [(start, end) for start, end in record["pictured"]]
    return Link(video, [Part([], pictured)], record["offset"], clock, record["name"])


def part_to_json(part: Part) -> Json:
    record = dict(vars(part))
    record["visits"] = list(map(track_to_json, record.pop("tracks")))
    return record


def part_from_json(record: Json) -> Part:
    tracks = list(map(track_from_json, record["visits"]))
    pictured = [(start, end) for start, end in record["pictured"]]
    return Part(tracks, pictured, record["views"], record["problem"])


def track_to_json(track: TrackRecord) -> Json:
    embedding = track.appearance.embedding
    levels = None
    if embedding is not None:  # Only its direction counts.
        levels = np.rint(embedding * 127 / np.abs(embedding).max()).astype(np.int8).tobytes()
    return {field.name: getattr(track, field.name) for field in fields(track)} | {
        "path": np.column_stack([track.path[:, 0].round(4), track.path[:, 1:].round(1)]).tolist(),
        "machine": track.machine.to_dict(),
        "appearance": {
            "colours": track.appearance.colours.astype(float).round(4).tolist(),
            "embedding": levels and base64.b64encode(levels).decode(),
        },
        "still": track.still and asdict(track.still),
        "crops": list(map(asdict, track.crops)),
    }


def track_from_json(record: Json) -> TrackRecord:
    machine, appearance = record["machine"], record["appearance"]
    candidates = [Candidate(**candidate) for candidate in machine["candidates"]]
    embedding = None
    if appearance["embedding"]:
        embedding = np.frombuffer(base64.b64decode(appearance["embedding"]), np.int8).astype("f4")
    converted: Json = {
        "path": np.array(record["path"], float),
        "frame": tuple(record["frame"]),
        "machine": Machine(**machine | {"candidates": candidates, "box": tuple(machine["box"])}),
        "appearance": Appearance(np.array(appearance["colours"], np.float32), embedding),
        "motion_spans": list(map(tuple, record["motion_spans"])),
        "absences": list(map(tuple, record["absences"])),
        "still": record["still"] and Picture(**record["still"]),
        "crops": [Picture(**crop) for crop in record["crops"]],
    }
    return TrackRecord(**record | converted)
