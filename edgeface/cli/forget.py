"""edgeface forget"""

import shlex
from typing import Annotated

import typer

from edgeface.cli.options import ModelPath
from edgeface.text import counted, printable


def forget(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Whom to remove.")], model: ModelPath
) -> None:
    """Remove a person from the model, and from all else that edgeface stored on this device."""
    from edgeface.apps.enrolment import forget
    from edgeface.model.metadata import clean_name

    report = forget(name, model)
    for note in report.notes:
        typer.echo(str(note))
    name, people = clean_name(name), counted(len(report.people), "person", "people")
    typer.echo(f"Forgot {name}. {printable(model)} knows {people}")
    typer.echo(
        "To erase them from a dashboard's history elsewhere, run there: "
        f"edgeface dashboard --erase {shlex.quote(name)}"
    )
