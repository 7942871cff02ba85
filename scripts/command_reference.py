"""Write docs/commands.md from the commands themselves."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import typer

from livecam.cli import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
INTRODUCTION = """# Commands

This page lists every command with all its options. `livecam COMMAND --help` shows the same in the
terminal. `livecam` alone is short for `livecam run`, `livecam --version` shows the version, and
`livecam --install-completion` lets the Tab key complete commands.

Results go to standard output, and messages go to standard error. For scripts, the exit status is 0
when all went well, 1 when a file or camera failed, 2 when the command was wrong, and 130 when you
stopped it.
"""


def _commands(group, path: str) -> Iterator[tuple[str, object]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def _row(parameter) -> str:
    value = parameter.metavar or ""
    name = f"{', '.join(sorted(parameter.opts, key=len))} {value}".strip()
    name = name if name.startswith("-") else name.upper()
    default = "required" if parameter.required else parameter.default or ""
    heading = getattr(parameter, "rich_help_panel", None) or "Everyday"
    cells = name.replace("|", "\\|"), parameter.help, default, heading.partition(" (")[0]
    return "| `{}` | {} | {} | {} |".format(*cells)


def reference() -> str:
    sections, tables = [INTRODUCTION], {}
    for name, command in _commands(typer.main.get_command(app), "livecam"):
        context = typer.Context(command)
        parameters = [one for one in command.get_params(context) if one.name != "help"]
        rows = [_row(parameter) for parameter in parameters]
        rows.sort(key=lambda row: row.startswith("| `-"))
        twin = next((other for other, own in tables.items() if rows and rows == own[1:]), None)
        tables[name] = rows
        table = (
            "\n".join(["| | Meaning | Default | Group |", "|---|---|---|---|", *rows])
            if rows
            else ""
        )
        parts = f"## {name}", inspect.cleandoc(command.help), table
        if twin:
            parts = *parts[:2], f"It takes the options of `{twin}`."
        sections.append("\n\n".join(filter(None, parts)) + "\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
