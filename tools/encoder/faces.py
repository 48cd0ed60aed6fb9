"""The gathered faces as tensors. This module and those that train import nothing of edgeface."""

import io
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from tools.encoder.layout import MARGIN


class Faces:
    """The patches of one side of the split. Each person's photos are consecutive."""

    def __init__(self, path: Path, device: torch.device, *, held_out: bool) -> None:
        stored = dict(np.load(path))
        chosen = np.flatnonzero(stored["held_out"] == held_out)
        chosen = chosen[np.argsort(stored["person"][chosen], kind="stable")]
        files = np.split(stored["files"], stored["file_ends"][:-1])

        def column(name: str) -> Tensor:
            return torch.from_numpy(stored[name][chosen]).to(device)

        patches = np.array([Image.open(io.BytesIO(files[i].tobytes())) for i in chosen])
        self.patches = torch.from_numpy(patches).to(device)[:, None]
        _, self.person, self.count = column("person").unique(
            return_inverse=True, return_counts=True
        )
        self.first = self.count.cumsum(0) - self.count
        self.source = column("source")
        self.frontal = column("frontal")
        self.nose_px = column("nose_px").float()
        self.slip = column("slip").float()

    @property
    def crops(self) -> Tensor:
        return self.patches[..., MARGIN:-MARGIN, MARGIN:-MARGIN].float()
