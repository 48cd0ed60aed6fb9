"""python -m tools.thresholds WORK: how an encoder's thresholds do on the validation protocols."""

import argparse
from pathlib import Path

from edgeface.encoders.choice import choose_encoder
from tools.support.data import DATA
from tools.support.validation import Validation


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.thresholds", description=__doc__)
    parser.add_argument("work", type=Path, help="a folder outside the project, for caches")
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--embedder", help="sface, or an ONNX file")
    choice.add_argument("--compensation", help="scwad or scfa, for a built-in encoder")
    options = parser.parse_args()
    if not DATA.is_dir():
        parser.error(f"there is no research data at {DATA}: point EDGEFACE_DATA at it")
    options.work.mkdir(parents=True, exist_ok=True)
    encoder = choose_encoder(options.compensation, options.embedder, None, "")
    Validation(encoder, options.work).print_table(encoder.info.thresholds)


if __name__ == "__main__":
    main()
