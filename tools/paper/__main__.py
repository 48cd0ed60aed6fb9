"""Print the paper's tables as Markdown, and draw its figures."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from edgeface.errors import EdgefaceError
from edgeface.vision.crop import Geometry
from tools.paper import protocols
from tools.paper.experiment import Protocol
from tools.paper.figures import PIXEL_COUNTS, draw_curves, draw_masks, pixel_curve
from tools.paper.methods import methods_for
from tools.support.aligned import YALE, YALE_BACKGROUND, light_of

_READINGS = {"chosen": False, "literal": True}
Output = Annotated[Path, typer.Option("--output", "-o", help="The folder for the figures.")]
app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)


def _header(*cells: object) -> None:
    print("\n|", " | ".join(map(str, cells)), "|\n" + "|---" * len(cells) + "|")


def _row(label: str, rates: Iterable[float]) -> None:
    print(f"| {label} |", " | ".join(f"{rate:.1f}" for rate in rates), "|", flush=True)


def report(protocol: Protocol, output: Path, stem: str) -> None:
    output.mkdir(parents=True, exist_ok=True)
    subsets = np.array([protocols.subset_of(face) for face in protocol.probes])
    for reading, literal in _READINGS.items():
        methods = methods_for(protocol, literal=literal)
        hits = [method.experiment.hits(method.pixels) for method in methods.values()]
        if not literal:
            _header(f"{protocol.name}, {len(subsets)} probes", *methods)
            draw_curves(methods, protocol.name, output / f"{stem}-curves.png")
            draw_masks(methods, output / "paper-masks.png")
        _row(f"{reading} reading", (100 * each.mean() for each in hits))
        for subset in np.unique(subsets) if np.ptp(subsets) else ():
            _row(f"{reading}, subset {subset}", (100 * h[subsets == subset].mean() for h in hits))


@app.command()
def reproduce(output: Output = Path("build/paper")) -> None:
    """Yale B and CMU-PIE, from the research data in EDGEFACE_DATA."""
    report(protocols.yale_b(), output, "paper-yale")
    report(protocols.cmu_pie(), output, "paper-pie")


@app.command()
def validate() -> None:
    """Rank-1 against pixels on Yale people 20-39, where readings and counts are chosen."""
    folds = protocols.validation_folds()
    _header("Pixels", *PIXEL_COUNTS)
    for reading, literal in _READINGS.items():
        tried = [methods_for(fold, literal=literal) for fold in folds]
        for name in "SCFA-PS", "SCWAD-PS":
            _row(f"{name}, {reading}", np.mean([pixel_curve(each[name]) for each in tried], axis=0))


@app.command()
def folder(
    faces: Annotated[Path, typer.Argument(help="Aligned faces, as FACES/person/image.")],
    train: Annotated[list[str], typer.Option(help="A pattern of training files' names.")],
    gallery: Annotated[list[str] | None, typer.Option(help="Likewise. Default: --train.")] = None,
    points: Annotated[
        tuple[float, float, float, float],
        typer.Option(help="Left eye's x, right eye's x, eyes' y, mouth's y, at 100 x 120."),
    ] = (19, 80, 29, 94),
    outsiders: Annotated[
        Path | None,
        typer.Option(help="Other people aligned alike, the light in each name as in A-035E+15."),
    ] = None,
    output: Output = Path("build/paper"),
) -> None:
    """Any aligned faces, such as Multi-PIE. Statistics come from Yale B unless --outsiders."""
    left, right, eyes, mouth = points
    if not (left < right and eyes < mouth):
        raise typer.BadParameter("--points needs left < right and eyes < mouth")
    middle = (left + right) / 2, mouth
    anchors = (left, eyes), (right, eyes), middle, middle, middle
    geometry = Geometry(width=YALE.width, height=YALE.height, anchors=anchors, fit="affine")
    if outsiders is None:
        others = protocols.yale_faces(YALE_BACKGROUND)
    else:
        others = [f for path, f in protocols.read_folder(outsiders, geometry) if light_of(path)]
    protocol = protocols.from_folder(faces, geometry, train, gallery or train, others, faces.name)
    report(protocol, output, "folder")


if __name__ == "__main__":
    try:
        app()
    except EdgefaceError as error:
        sys.exit(f"error: {error}")
