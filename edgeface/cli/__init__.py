"""Arguments and printing. Commands import their work when they run, so that --help is quick."""

import importlib
import logging
import os
import sys

import typer

from edgeface.errors import EdgefaceError, WrongCallError

# In the order of --help. Each is the function of that name in the module of that name.
COMMANDS = (
    *("demo", "train", "enroll", "forget", "identify", "run", "replay", "watch"),
    *("dashboard", "mqtt", "keys", "inspect", "evaluate", "doctor"),
)


def main() -> None:
    app = typer.Typer(
        help="Name faces on cameras, in any light, and publish who is there over ZeroMQ.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
    for name in COMMANDS:
        if os.path.exists(f"{os.path.dirname(__file__)}/{name}.py"):
            app.command()(getattr(importlib.import_module(f"edgeface.cli.{name}"), name))
    log = logging.getLogger("edgeface")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="edgeface")
    except (EdgefaceError, OSError) as error:
        print(f"edgeface: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, WrongCallError) else 1)
