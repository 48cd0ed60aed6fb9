"""edgeface forget"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from edgeface.cli.confirm import ask_at_terminal
from edgeface.cli.options import ModelPath
from edgeface.text import counted, printable


def forget(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Whom to remove.")],
    model: ModelPath,
    history: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Erase all their visits from this history.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Also erase visits that other models named.")
    ] = False,
) -> None:
    """Erase all that is stored of a person: views, pictures and visits."""
    from edgeface.model.metadata import clean_name
    from edgeface.people.forgetting import forget

    report = forget(name, model, history=history, force=force, confirm=ask_at_terminal)
    for note in report.notes:
        typer.echo(str(note))
    name, people = clean_name(name), counted(len(report.people), "person", "people")
    typer.echo(f"Forgot {name}. {printable(model)} knows {people}")
    typer.echo(
        "To erase them from any other history, run where it is kept, as its dashboard's user: "
        f"edgeface dashboard --erase {shlex.quote(name)}"
    )
