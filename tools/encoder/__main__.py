"""python -m tools.encoder WORK: makes models/built-in-*.onnx. WORK keeps each stage's result."""

import argparse
import logging
from pathlib import Path

import numpy as np

from edgeface.encoders.built_in import BUILT_IN_COMPENSATIONS, MODELS
from edgeface.encoders.model_file import export
from tools.encoder.ablation import print_ablation
from tools.encoder.finish import (
    TEXTURE,
    make_encoder,
    network_branch,
)
from tools.encoder.gather import gather, read_compensation
from tools.encoder.projection import Fitting
from tools.encoder.train import Plan, train
from tools.support.data import DATA


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.encoder", description=__doc__)
    parser.add_argument("work", type=Path, help="a folder outside the project: it will hold faces")
    parser.add_argument("--ablation", action="store_true", help="also print what each part adds")
    options = parser.parse_args()
    if not DATA.is_dir():
        parser.error(f"there is no research data at {DATA}: point EDGEFACE_DATA at it")
    logging.disable(logging.WARNING)  # The quantiser advises a step that these graphs do not need.
    work: Path = options.work
    work.mkdir(parents=True, exist_ok=True)

    if not (work / "faces.npz").exists():
        gather(work)
    if not (work / "network.npz").exists():
        train(work, Plan())
    fitting = Fitting.read(work)
    branches, mask = [network_branch(work), TEXTURE], np.load(work / "network.npz")["mask"]
    for name in BUILT_IN_COMPENSATIONS:
        compensation = read_compensation(work, name)
        encoder, validation = make_encoder(branches, mask, compensation, fitting, work)
        (MODELS / f"built-in-{name}.onnx").write_bytes(export(encoder.empty()))
        print(f"built-in-{name}.onnx")
        validation.print_table(encoder.info.thresholds)
    if options.ablation:
        print_ablation(work, fitting)


if __name__ == "__main__":
    main()
