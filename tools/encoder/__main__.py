"""python -m tools.encoder WORK: makes models/built-in-*.onnx. WORK keeps each stage's result."""

import argparse
import logging
from pathlib import Path

from edgeface.encoders.built_in import BUILT_IN_COMPENSATIONS, MODELS
from edgeface.model.model_file import export
from tools.encoder.finish import make_encoder
from tools.encoder.gather import gather
from tools.encoder.projection import Fitting
from tools.encoder.train import Plan, train
from tools.support.data import DATA


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.encoder", description=__doc__)
    parser.add_argument("work", type=Path, help="a folder outside the project: it will hold faces")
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
    for name in BUILT_IN_COMPENSATIONS:
        encoder, validation = make_encoder(name, fitting, work)
        (MODELS / f"built-in-{name}.onnx").write_bytes(export(encoder.empty()))
        print(f"built-in-{name}.onnx")
        validation.print_table(encoder.info.thresholds)


if __name__ == "__main__":
    main()
