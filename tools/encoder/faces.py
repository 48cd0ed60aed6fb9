"""The gathered faces as tensors."""

from pathlib import Path

import numpy as np
import torch

from tools.encoder.gather import read_gathered


class Faces:
    """Each person's photos are consecutive."""

    def __init__(self, work: Path) -> None:
        stored = read_gathered(work)
        order = np.argsort(stored["person"], kind="stable")

        def column(name: str) -> torch.Tensor:
            return torch.from_numpy(stored[name][order])

        self.patches = column("patches")[:, None]
        self.person = column("person")
        self.count = self.person.bincount()
        self.first = self.count.cumsum(0) - self.count
        self.source = column("source")
        self.frontal = column("frontal")
        self.nose_px = column("nose_px").float()
        self.slip = column("slip").float()
        self.mask = torch.from_numpy(stored["mask"])
