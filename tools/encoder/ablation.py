"""What each kind of feature adds to the default built-in encoder, on the held-out people."""

from pathlib import Path

import numpy as np

from tools.encoder.finish import TEXTURE, make_encoder, network_branch
from tools.encoder.gather import read_compensation
from tools.encoder.projection import Fitting
from tools.support.validation import PROTOCOLS

_SHOWN = ("office", "rooms", "wild", "harsh", "studio")


def print_ablation(work: Path, fitting: Fitting) -> None:
    """Named. Each row has its own projections and `name`, and the network that ships."""
    mask, network = np.load(work / "network.npz")["mask"], network_branch(work)
    print(f"| Features | {' | '.join(_SHOWN)} |\n{'|---' * (1 + len(_SHOWN))}|")
    variants = {"Texture": [TEXTURE], "Network": [network], "Both": [network, TEXTURE]}
    for label, branches in variants.items():
        compensation = read_compensation(work, "scwad")
        encoder, validation = make_encoder(branches, mask, compensation, fitting, work)
        trials = (validation.try_out(PROTOCOLS[name], encoder.info.thresholds) for name in _SHOWN)
        print(
            f"| {label} | {' | '.join(f'{each.rates()[0]:.0f}' for each in trials)} |", flush=True
        )
