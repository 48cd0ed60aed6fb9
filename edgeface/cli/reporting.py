"""What the commands that read many photos show meanwhile."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from edgeface.cli.progress import progress_bar


@contextmanager
def reading_photos() -> Iterator[Callable[[int, int], None]]:
    """Gives a progress callback. If someone's photos prove unusable, prints why each did."""
    from edgeface.training.report import UnusablePhotosError

    try:
        with progress_bar("Reading photos") as advance:
            yield advance
    except UnusablePhotosError as error:
        for note in error.report.notes:
            typer.echo(str(note))
        raise
