"""The `occipita` command. Each subcommand imports what is heavy only when it runs."""

import io
import logging
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from occipita import __version__
from occipita.app.cli.console import say, warn
from occipita.core.errors import UserError
from occipita.system.log import explain, start_log

# Each is a function in the module of the same name.
COMMANDS = (
    "demo",
    "calibrate",
    "live",
    "replay",
    "record",
    "inspect",
    "export",
    "check",
    "simulate",
    "study",
    "pretrain",
)


def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """An SSVEP brain-computer interface. With no command, opens the desktop app."""
    if version:
        say(f"occipita {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        from occipita.system.screen import has_screen

        if not has_screen():
            raise UserError(
                "The desktop app needs a screen, and there is none here. "
                "Try `occipita demo --headless`, or `occipita --help`."
            )
        from occipita.app.desktop.main import run_app

        run_app()


def build_app() -> typer.Typer:
    """The Typer application, with a subcommand for each name in `COMMANDS`."""
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Rich's help would take most of the start-up time
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(invoke_without_command=True)(root)
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"occipita.app.cli.{name}"), name))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 for bad input or a refusal."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    start_log()
    try:
        return build_app()(args=arguments, prog_name="occipita", standalone_mode=False) or 0
    except typer.Abort:
        return 130
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "occipita"
        warn(f"Error: {error.format_message().rstrip('.')}. See `{command} --help`.")
        return 2
    except Exception as error:
        logging.getLogger(__name__).exception("%s failed", arguments or sys.argv[1:])
        warn(f"Error: {explain(error)}")
        return 2 if isinstance(error, UserError | OSError) else 1
