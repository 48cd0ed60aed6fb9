"""What each part of a built-in encoder adds, on the held-out people."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tools.encoder import features
from tools.encoder.finish import TEXTURE, make_encoder, network_branch
from tools.encoder.gather import read_compensation
from tools.encoder.projection import Fitting
from tools.support.validation import PROTOCOLS

_SHOWN = ("office", "rooms", "wild", "harsh", "studio")


def print_ablation(work: Path, fitting: Fitting) -> None:
    """The projections are fitted anew for each row. The network is the one that ships."""
    mask = np.load(work / "network.npz")["mask"]
    pixels, network = replace(TEXTURE, features=features.pixels), network_branch(work)
    variants = [
        ("pixels", "scwad", True, [pixels]),
        *(("texture", each, True, [TEXTURE]) for each in ("none", "hist", "scfa", "scwad")),
        ("texture", "scwad", False, [TEXTURE]),
        ("network", "scwad", True, [network]),
        *(("both", each, True, [network, TEXTURE]) for each in ("scfa", "scwad")),
    ]
    print(f"| Features | Compensation | Mask | {' | '.join(_SHOWN)} |")
    print("|---" * (3 + len(_SHOWN)) + "|")
    for label, name, masked, branches in variants:
        kept = mask if masked else np.ones_like(mask)
        encoder, validation = make_encoder(
            branches, kept, read_compensation(work, name), fitting, work
        )
        cells = []
        for protocol in _SHOWN:
            trials = validation.try_out(PROTOCOLS[protocol], encoder.info.thresholds)
            hindsight = replace(trials, over_bar=trials.over_bar - trials.strangers_excess(0.01))
            cells.append(f"{hindsight.rates()[0]:.0f}")
        print(
            f"| {label} | {name} | {'yes' if masked else 'no'} | {' | '.join(cells)} |", flush=True
        )
