"""edgeface backup"""

from pathlib import Path
from typing import Annotated

import typer

from edgeface.cli.options import OptionalModelPath
from edgeface.text import printable


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The backup to write.")],
    model: OptionalModelPath = None,
    history: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The history of a dashboard that has no model."),
    ] = None,
) -> None:
    """Write a site's people, pictures and visits to one file, even while it runs."""
    if model:
        from edgeface.people.backup import backup

        contents = backup(file, model, history=history)
    else:
        from edgeface.history.backup import backing_up, contents_of
        from edgeface.history.database import visits_file

        with backing_up(visits_file(None, history), file) as copy:
            contents = contents_of(copy)
    typer.echo(f"Backed up {contents} to {printable(file)}")
