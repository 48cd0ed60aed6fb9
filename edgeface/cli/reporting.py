"""The progress bar and the notes of the commands that read many photos."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer


@contextmanager
def reading_photos() -> Iterator[Callable[[int, int], None]]:
    """Gives a progress callback. If someone's photos prove unusable, prints why each did."""
    from rich.console import Console
    from rich.progress import Progress

    from edgeface.training.report import UnusablePhotosError

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("Reading photos", total=None)

    def advance(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if sys.stderr.isatty():
            bar.start()

    try:
        try:
            yield advance
        finally:
            if bar.live.is_started:
                bar.stop()
    except UnusablePhotosError as error:
        for note in error.report.notes:
            typer.echo(str(note))
        raise
