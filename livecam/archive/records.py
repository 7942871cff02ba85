"""Videos, parts and visits as the JSON that a store holds."""

import base64
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from livecam.archive.content import Content
from livecam.archive.videos import Part, Video
from livecam.machines.machine import Candidate, Machine
from livecam.machines.tracking.appearance import Appearance
from livecam.machines.tracking.visit import Picture, Visit

Record = dict[str, Any]


def video_from(record: Record) -> Video:
    content = record["content"] and Content(**record["content"])
    recordings = [tuple(recording) for recording in record["recordings"]]
    return replace(Video(**record), content=content, recordings=recordings)


def part_record(part: Part) -> Record:
    return vars(part) | {"visits": list(map(visit_record, part.visits))}


def part_from(record: Record) -> Part:
    visits, pictured = map(visit_from, record["visits"]), map(tuple, record["pictured"])
    return replace(Part(**record), visits=list(visits), pictured=list(pictured))


def visit_record(visit: Visit) -> Record:
    embedding, levels = visit.appearance.embedding, None
    if embedding is not None:  # Only its direction counts.
        levels = np.rint(embedding * 127 / np.abs(embedding).max()).astype(np.int8).tobytes()
    return {field.name: getattr(visit, field.name) for field in fields(visit)} | {
        "path": np.column_stack([visit.path[:, 0].round(4), visit.path[:, 1:].round(1)]).tolist(),
        "machine": visit.machine.to_dict(),
        "appearance": {
            "colours": visit.appearance.colours.astype(float).round(4).tolist(),
            "embedding": levels and base64.b64encode(levels).decode(),
        },
        "still": visit.still and asdict(visit.still),
        "crops": list(map(asdict, visit.crops)),
    }


def visit_from(record: Record) -> Visit:
    machine, appearance = record["machine"], record["appearance"]
    candidates = [Candidate(**candidate) for candidate in machine["candidates"]]
    embedding = None
    if appearance["embedding"]:
        embedding = np.frombuffer(base64.b64decode(appearance["embedding"]), np.int8).astype("f4")
    converted: Record = {
        "path": np.array(record["path"], float),
        "frame": tuple(record["frame"]),
        "machine": Machine(**machine | {"candidates": candidates, "box": tuple(machine["box"])}),
        "appearance": Appearance(np.array(appearance["colours"], np.float32), embedding),
        "motion_spans": list(map(tuple, record["motion_spans"])),
        "absences": list(map(tuple, record["absences"])),
        "still": record["still"] and Picture(**record["still"]),
        "crops": [Picture(**crop) for crop in record["crops"]],
    }
    return Visit(**record | converted)
