"""The command line. Commands import the heavy libraries only once they run."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from livecam import __version__
from livecam.cli import archive, colors, machines, run, tray, watch
from livecam.cli.console import INTERRUPTED, MessageHandler
from livecam.errors import LivecamError, UsageError

app = typer.Typer(
    pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)
_MODULES = run, machines, archive, watch, colors
for module in _MODULES:
    app.add_typer(module.app)
app.add_typer(tray.app, name="tray")

log = logging.getLogger("livecam")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"livecam {__version__}")
        raise typer.Exit


@app.callback()
def _livecam(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Video in a few colours, with the make of the tractor or combine in view.

    Try `livecam demo` first. `livecam` alone shows the webcam, and `livecam COMMAND --help`
    explains a command.
    """


def _with_command(arguments: Sequence[str]) -> list[str]:
    """A bare word that is no file is more likely a mistyped command than a source."""
    first = arguments[0] if arguments else "0"
    own_words = {
        *(command.name for module in _MODULES for command in module.app.registered_commands),
        *("tray", "-h", "--help", "--version", "--install-completion", "--show-completion"),
    }
    is_mistyped = first.isalpha() and not os.path.exists(first)
    if first in own_words or is_mistyped:
        return [*arguments]
    return ["run", *arguments]


def _status(arguments: Sequence[str]) -> int:
    try:
        return int(app(_with_command(arguments), "livecam", standalone_mode=False) or 0)
    except typer.TyperException as error:
        log.error("%s", " ".join(error.format_message().split()))
        return error.exit_code
    except LivecamError as error:
        log.error("%s", error)
        return 2 if isinstance(error, UsageError) else 1
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED


def main(arguments: Sequence[str] | None = None) -> None:
    # BLAS threads spin while they wait for each other, which is ruinous beside a decoder.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A name that the terminal cannot show is no crash.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if not sys.warnoptions:  # They are about odd tags and rare classes, which we allow for.
        warnings.filterwarnings("ignore", module=r"PIL\.|sklearn\.model_selection")
    log.handlers = [MessageHandler()]
    log.propagate = False
    logging.getLogger("distributed.client").disabled = True  # A lost scheduler gets our one line.
    log.setLevel(logging.INFO)
    sys.exit(_status(sys.argv[1:] if arguments is None else arguments))
