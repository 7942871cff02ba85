"""Indexed pictures, and palettes in the formats that other programs read."""

import io
import json

import cv2
import numpy as np
import PIL.Image

from livecam.color.transparency import Indexed
from livecam.images import Colors, hex_color

PALETTE_SUFFIXES = ".hex", ".txt", ".json", ".gpl"


def indexed_bytes(indexed: Indexed, format: str) -> bytes:
    """A PNG takes the smallest bit depth that holds its palette. A GIF has alpha 0 or 255 only."""
    picture, file = PIL.Image.fromarray(indexed.labels), io.BytesIO()
    picture.putpalette(indexed.palette[:, 2::-1].tobytes())
    alphas = indexed.palette[:, 3].tobytes().rstrip(b"\xff")
    clear = {"transparency": alphas if format == "png" else 0} if alphas else {}
    picture.save(file, format, interlace=False, **clear)
    return file.getvalue()


def without_unused(indexed: Indexed) -> Indexed:
    count = len(indexed.palette)
    used = cv2.calcHist([indexed.labels], [0], None, [count], [0, count]).ravel() > 0
    if used.all():
        return indexed
    labels = (used.cumsum() - 1).astype(np.uint8)[indexed.labels]
    return Indexed(labels, indexed.palette[used])


def hex_codes(palette: Colors) -> list[str]:
    """Alpha adds two digits where it is not 255."""
    return [hex_color(row[:3]) + f"{row[3]:02x}" * int(row[3] < 255) for row in palette]


def palette_bytes(palette: Colors, suffix: str, name: str) -> bytes:
    codes = hex_codes(palette)
    if suffix == ".json":
        return json.dumps(codes).encode() + b"\n"
    lines = codes
    if suffix == ".gpl":
        rows = [
            f"{r:3} {g:3} {b:3}\t{code}" for (b, g, r, _), code in zip(palette, codes, strict=True)
        ]
        lines = ["GIMP Palette", "Name: " + " ".join(name.split()), "#", *rows]
    return "".join(line + "\n" for line in lines).encode("utf-8", "backslashreplace")
