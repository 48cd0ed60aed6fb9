"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ModelPath = Annotated[Path, typer.Option("--model", "-m", metavar="MODEL", help="The model file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
