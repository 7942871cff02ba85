"""How an option is declared: one dataclass field holds its default, its check and its help.

The command line and the docstrings of the public calls are both made from these fields.
"""

import inspect
import os
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from enum import StrEnum
from numbers import Integral, Real
from typing import Any, Self, cast, get_args, get_type_hints

from livecam.errors import UsageError


@dataclass(frozen=True)
class Range[Number: (int, float)]:
    """The values that a number may have. With whole limits, it must be whole."""

    name: str
    low: Number
    high: Number

    def __call__(self, value: Any) -> Number:
        """The value, once it has been checked."""
        is_whole = isinstance(self.low, int)
        if not isinstance(value, Integral if is_whole else Real) or not self.holds(value):
            wanted = f"a {'whole ' if is_whole else ''}number {self}"
            raise UsageError(f"{self.name} must be {wanted}, not {value!r}")
        return cast(Number, int(float(value)) if is_whole else float(value))

    def __str__(self) -> str:
        return f"from {self.low:.10g} to {self.high:.10g}"

    def holds(self, value: Any) -> bool:
        return bool(self.low <= value <= self.high)

    def clamped(self, value: Number) -> Number:
        return min(max(value, self.low), self.high)


@dataclass(frozen=True)
class OneOf[Choice: StrEnum]:
    name: str
    choices: type[Choice]

    def __call__(self, value: object) -> Choice:
        if value not in tuple(self.choices):
            raise UsageError(f"{self.name} must be one of {self}, not {value!r}")
        return self.choices(str(value))

    def __str__(self) -> str:
        return ", ".join(self.choices)


@dataclass(frozen=True)
class Declaration:
    summary: str
    check: Callable[[Any], object] | None
    """Returns the value in its usual form, or raises UsageError."""
    metavar: str | None
    flags: tuple[str, ...]
    """On the command line, where they do not follow from the name."""
    repeats: bool
    """The flag may be given several times."""

    @property
    def help(self) -> str:
        if isinstance(self.check, Range):
            return f"{self.summary} {str(self.check).capitalize()}."
        return self.summary


def option[Value](
    default: Value,
    help: str,
    check: Callable[[Any], object] | None = None,
    metavar: str | None = None,
    flags: tuple[str, ...] = (),
    repeats: bool = False,
) -> Value:
    declaration = Declaration(help, check, metavar, flags, repeats)
    return field(default=default, metadata={"declaration": declaration})


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options, which are checked when it is made."""

    def __post_init__(self) -> None:
        for one in fields(self):
            check = one.metadata["declaration"].check
            value = getattr(self, one.name)
            if check and value is not one.default:
                object.__setattr__(self, one.name, check(value))

    def with_absolute_paths(self) -> Self:
        """For a worker, whose working folder may be another."""
        hints = get_type_hints(type(self))
        paths: dict[str, Any] = {
            name: os.path.abspath(value)
            for name, value in vars(self).items()
            if os.PathLike[str] in get_args(hints.get(name))
            and isinstance(value, str | os.PathLike)
        }
        return replace(self, **paths)

    @classmethod
    def from_keywords(cls, caller: str, keywords: Mapping[str, Any]) -> Self:
        """For a public call, whose caller may have used no type checker."""
        if unknown := keywords.keys() - cls.declarations().keys():
            raise UsageError(f"{caller}() has no option {min(unknown)!r}")
        return cls(**keywords)

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {one.name: one.metadata["declaration"] for one in fields(cls)}

    @classmethod
    def shared(cls, name: str, default: object = MISSING) -> Any:
        """One of these options, for another group."""
        default = getattr(cls, name) if default is MISSING else default
        return field(default=default, metadata={"declaration": cls.declarations()[name]})

    @classmethod
    def documented[Call: Callable[..., Any]](cls, call: Call) -> Call:
        """Add these options to the docstring of a call that takes them as keywords."""
        own = inspect.cleandoc(call.__doc__ or "")
        lines = [own, "", "Keyword Args:"]
        for name, declaration in cls.declarations().items():
            if f"    {name}:" in own:
                continue
            text = f"{name}: {declaration.help}"
            if isinstance(declaration.check, OneOf):
                text += f" One of {declaration.check}."
            if default := getattr(cls, name):
                text += f" Default: {default}."
            lines += textwrap.wrap(text, 88, initial_indent=" " * 4, subsequent_indent=" " * 8)
        call.__doc__ = "\n".join(lines)
        return call
