"""python -m tools.encoder WORK: makes models/built-in-*.onnx. WORK keeps each stage's result."""

import argparse
import logging
from pathlib import Path

import numpy as np

from edgeface.encoders.built_in import BUILT_IN_COMPENSATIONS, MODELS
from edgeface.encoders.model_file import export
from edgeface.encoders.pretrained import load_embedder
from tools.encoder.ablation import print_ablation
from tools.encoder.finish import (
    TEXTURE,
    make_encoder,
    network_branch,
    print_validation,
)
from tools.encoder.gather import GEOMETRY, gather, read_compensation
from tools.encoder.projection import Fitting
from tools.encoder.train import Plan, train
from tools.encoder.validation import crop_held_out, embed
from tools.support.data import DATA


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.encoder", description=__doc__)
    parser.add_argument("work", type=Path, help="a folder outside the project: it will hold faces")
    parser.add_argument("--ablation", action="store_true", help="also print what each part adds")
    parser.add_argument("--embedder", type=Path, help="only validate this network's thresholds")
    options = parser.parse_args()
    if not DATA.is_dir():
        parser.error(f"there is no research data at {DATA}: point EDGEFACE_DATA at it")
    logging.disable(logging.WARNING)  # The quantiser advises a step that these graphs do not need.
    work: Path = options.work
    work.mkdir(parents=True, exist_ok=True)

    if options.embedder:
        encoder = load_embedder(options.embedder)
        crops = crop_held_out(encoder.info.recipe.geometry, work, colour=True)
        print_validation(crops, embed(encoder, crops), encoder.info.thresholds)
        return

    if not (work / "faces.npz").exists():
        gather(work)
    if not (work / "network.npz").exists():
        train(work, Plan())
    fitting, crops = Fitting.read(work), crop_held_out(GEOMETRY, work)
    branches, mask = [network_branch(work), TEXTURE], np.load(work / "network.npz")["mask"]
    for name in BUILT_IN_COMPENSATIONS:
        compensation = read_compensation(work, name)
        encoder, embeddings = make_encoder(branches, mask, compensation, fitting, crops)
        (MODELS / f"built-in-{name}.onnx").write_bytes(export(encoder.empty()))
        print(f"built-in-{name}.onnx")
        print_validation(crops, embeddings, encoder.info.thresholds)
    if options.ablation:
        print_ablation(work, fitting, crops)


if __name__ == "__main__":
    main()
