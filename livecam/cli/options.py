"""From a group of options to a command's flags, and from their text to their values."""

import os
import re
from collections.abc import Callable
from dataclasses import make_dataclass
from inspect import get_annotations
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

import typer
from typer.core import TyperCommand

from livecam.errors import UsageError
from livecam.options import EVERYDAY, HEADINGS, checked_colors
from livecam.options.declaring import Declaration, OneOf, Options

NO_VALUE = " "
"""The metavar of a switch, for which `--help` would otherwise show a Python type."""
_METAVARS = {int: "N", float: "N", Path: "FILE", bool: NO_VALUE}

Json = Annotated[
    bool, typer.Option("--json", metavar=NO_VALUE, help="Print JSON instead of a table.")
]

_SIDES = range(2, 8193)


def output(help: str) -> Any:
    return typer.Option("-o", "--output", metavar="PATH", help=help)


def taking(group: type[Options]) -> type[TyperCommand]:
    """A command that has these options beside its function's parameters. See `given`."""

    class Command(TyperCommand):
        def get_params(self, context: Any) -> Any:
            if not hasattr(self, "flags"):  # Only the command that runs pays for making them.
                self.flags = _flags_of(group)
                self.params += self.flags
            return super().get_params(context)

        def invoke(self, context: Any) -> Any:
            texts = {name: context.params.pop(name) for name in group.declarations()}
            context.obj = {name: _parsed(group, name, text) for name, text in texts.items()}
            return super().invoke(context)

    return Command


def given[Kind](context: typer.Context, kind: Callable[..., Kind]) -> Kind:
    """The options on the command line, as their group or as its keywords."""
    return kind(**context.obj)


def seconds(flag: str, text: str) -> float:
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text):
        raise UsageError(f"{flag} takes seconds, MM:SS or HH:MM:SS, not {text!r}")
    total = 0.0
    for part in text.split(":"):
        total = 60 * total + float(part)
    return total


def width_and_height(flag: str, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,5})[xX×](\d{1,5})", text)
    if not match or not all(int(side) in _SIDES for side in match.groups()):
        raise UsageError(
            f"{flag} takes a size such as 1280x720, with sides of 2 to 8192, not {text!r}"
        )
    return int(match[1]), int(match[2])


def side_or_size(flag: str, text: str) -> tuple[int, int] | int:
    if re.fullmatch(r"\d{1,5}", text) and int(text) in _SIDES:
        return int(text)
    return width_and_height(flag, text)


def color_count(_flag: str, text: str) -> int | str:
    return checked_colors(int(text) if re.fullmatch(r"[-+]?\d{1,9}", text) else text)


# By the metavar of an option. Typer parses numbers, paths and choices itself.
_PARSERS: dict[str | None, Callable[[str, str], object]] = {
    "TIME": seconds,
    "WxH": width_and_height,
    "N|WxH": side_or_size,
    "N|auto|silhouette": color_count,
}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _parsed(group: type[Options], name: str, value: Any) -> object:
    if value is None:
        return getattr(group, name)
    parse = _PARSERS.get(group.declarations()[name].metavar)
    return parse(_flag(name), value) if parse else value


def _place(name: str, heading: str | None) -> tuple[int, int]:
    if name in EVERYDAY:
        return 0, EVERYDAY.index(name)
    return 1, HEADINGS.index(heading) if heading else 0


def _flags_of(group: type[Options]) -> list[Any]:
    hints = get_type_hints(group)
    parameters = []
    owners = {name: one for one in reversed(group.__mro__) for name in get_annotations(one)}
    headings = {name: None if name in EVERYDAY else one.__doc__ for name, one in owners.items()}
    for name in sorted(owners, key=lambda name: _place(name, headings[name])):
        declaration = group.declarations()[name]
        kind = _typer_type(declaration, hints[name])
        default = getattr(group, name)

        metavar = declaration.metavar or _METAVARS.get(kind)
        if isinstance(declaration.check, OneOf):
            metavar = "|".join(choice.value for choice in declaration.check.choices)
        details = typer.Option(
            *declaration.flags or [_flag(name)],
            help=declaration.help,
            metavar=metavar,
            rich_help_panel=headings[name],
        )
        if kind is not bool:
            default = kind(default) if default else None
            kind = kind | None
        parameters.append((name, Annotated[kind, details], default))
    holder = typer.Typer(add_completion=False)
    holder.command()(make_dataclass("Flags", parameters))
    return typer.main.get_command(holder).params


def _typer_type(declaration: Declaration, hint: Any) -> Any:
    if declaration.metavar in _PARSERS:
        return str
    if isinstance(declaration.check, OneOf):
        return declaration.check.choices
    if declaration.repeats:
        return list[str]
    members = {hint, *get_args(hint)}
    if members & {Path, os.PathLike[str]}:
        return Path
    if declaration.metavar:
        return str
    return next((kind for kind in (bool, int, float) if kind in members), str)
