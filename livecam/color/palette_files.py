"""Palettes in the formats that other programs read and write."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from livecam.errors import SourceError, UsageError, reason
from livecam.imaging.images import Color, Colors, bgr_color, hex_color
from livecam.options import COLORS, PathLike

PALETTE_SUFFIXES = ".hex", ".txt", ".json", ".gpl"
_MOST_BYTES = 1_000_000


def hex_codes(palette: Colors) -> list[str]:
    """From rows with alpha, which adds two digits where it is not 255."""
    return [hex_color(row[:3]) + (f"{row[3]:02x}" if row[3] < 255 else "") for row in palette]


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


def fixed_palette(given: PathLike | Sequence[str]) -> Colors:
    """From a file or from hex codes, each colour once. Alpha is left out."""
    if isinstance(given, str | os.PathLike):
        try:
            return _palette_of(_codes_in(Path(given)))
        except UnicodeError as error:
            raise SourceError(f"cannot read the palette {given}: save it as UTF-8") from error
        except json.JSONDecodeError as error:
            raise SourceError(f"the palette {given} is not valid JSON: {error}") from error
        except (OSError, ValueError) as error:
            raise SourceError(f"cannot use the palette {given}: {reason(error)}") from error
    try:
        return _palette_of(given)
    except ValueError as error:
        raise UsageError(f"cannot use the palette: {error}") from error


def _palette_of(codes: Sequence[object]) -> Colors:
    colors: dict[Color, None] = {}
    for code in codes:
        match = re.fullmatch(r"(?:#|0x)?([\da-f]{3}|[\da-f]{6}|[\da-f]{8})", str(code).lower())
        if match is None or not isinstance(code, str):
            raise ValueError(f"{str(code)[:40]!r} is no colour such as #367c2b")
        digits = match[1] if len(match[1]) > 3 else "".join(2 * digit for digit in match[1])
        if digits[6:] != "00":
            colors[bgr_color(digits[:6])] = None
    if not COLORS.holds(len(colors)):
        raise ValueError(f"it needs {COLORS.low} to {COLORS.high} colours, and has {len(colors)}")
    return np.array(list(colors), np.uint8)


def _codes_in(path: Path) -> list[object]:
    suffix = path.suffix.lower()
    if suffix not in PALETTE_SUFFIXES:
        raise ValueError("its name must end in .hex, .json or .gpl")
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError("it is past the limit of 1 MB")
    text = path.read_text("utf-8-sig")
    if suffix == ".json":
        return _json_codes(json.loads(text))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if suffix == ".gpl":
        rows = (line for line in lines if not re.match(r"#|GIMP Palette|\w+:", line))
        return list(map(_gimp_code, rows))
    if text.lower().startswith(";paint.net"):  # It writes alpha first.
        return [line[2:] for line in lines if not line.startswith(";")]
    rows = (line for line in lines if not re.match(r";|//|#\s|#$", line))
    return [code for row in rows for code in re.split(r"[\s,;]+", row) if code]


def _json_codes(document: object) -> list[object]:
    """A list of codes; or Lospec's file, or a line of `--log`, which hold such a list."""
    if isinstance(document, dict):
        document = document.get("colors") or document.get("palette") or list(document.values())
    if not isinstance(document, list):
        raise ValueError('it must hold a list such as ["#367c2b", "#ffde00"]')
    return [one.get("color", one) if isinstance(one, dict) else one for one in document]


def _gimp_code(line: str) -> str:
    levels = line.split()[:3]
    if len(levels) < 3 or not all(level.isdecimal() and int(level) < 256 for level in levels):
        raise ValueError(f"{line[:40]!r} is not red, green and blue from 0 to 255")
    return bytes(map(int, levels)).hex()
