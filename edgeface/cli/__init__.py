"""Arguments and printing. Commands import their work when they run, so that --help is quick."""

import importlib
import io
import logging
import re
import sys
from typing import NoReturn

import typer

from edgeface.cli.process import use_no_thread_pools
from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.text import printable

# In the order of --help. Each is the function of that name in the module of that name.
COMMANDS = (
    *("demo", "train", "enroll", "forget", "identify", "run", "replay", "watch"),
    *("dashboard", "mqtt", "keys", "inspect", "evaluate", "doctor"),
)

_HEADLESS_REMEDY = "on Debian or Ubuntu, run `sudo apt install libgl1 libglib2.0-0`"


def main() -> None:
    app = typer.Typer(
        help="Name faces on cameras, in any light, and publish who is there over ZeroMQ.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in COMMANDS:
        app.command()(getattr(importlib.import_module(f"edgeface.cli.{name}"), name))
    _set_up_process()
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="edgeface", standalone_mode=False))
    except typer.TyperException as error:
        # The message repeats a misplaced argument, and a camera's URL may hold its password.
        message = re.sub(r"://.*@", "://***@", error.format_message())
        _fail(f"{message.rstrip('.')}: see --help", 2)
    except (EdgefaceError, OSError) as error:
        _fail(error, 2 if isinstance(error, WrongCallError) else 1)
    except ImportError as error:
        if not str(error).startswith(("libGL", "libglib", "libgthread")):
            raise
        _fail(f"OpenCV lacks a system library ({error}): {_HEADLESS_REMEDY}", 1)


def _set_up_process() -> None:
    use_no_thread_pools()
    log = logging.getLogger("edgeface")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    # MediaPipe imports matplotlib, which remarks on its font cache.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # JSON is UTF-8, and names must reach a pipe intact whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def _fail(message: object, status: int) -> NoReturn:
    print(f"edgeface: {printable(message)}", file=sys.stderr)
    sys.exit(status)
