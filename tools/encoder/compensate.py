"""The product's compensations for a whole batch at once. A test holds the two together."""

from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor


def equalise(faces: Tensor) -> Tensor:
    levels = faces.flatten(1).long()
    counts = faces.new_zeros(len(faces), 256).scatter_add_(
        1, levels, torch.ones_like(faces).flatten(1)
    )
    darkest = counts.gather(1, levels.amin(1, keepdim=True))
    curve = (counts.cumsum(1) - darkest) * 255 / (levels.shape[1] - darkest).clamp(min=1)
    return curve.round().gather(1, levels).view_as(faces)


class Compensator:
    def __init__(self, statistics: Mapping[str, NDArray[Any]], device: torch.device) -> None:
        self._known = {
            name: torch.as_tensor(statistics[name], dtype=torch.float32, device=device)
            for name in statistics
            if name.startswith(("scfa_", "scwad_"))
        }

    def __call__(self, faces: Tensor, kind: str) -> Tensor:
        """Faces are N x 1 x rows x columns, in whole grey levels."""
        if kind == "none":
            return faces
        equalised = equalise(faces)
        return {"hist": torch.clone, "scfa": self._scfa, "scwad": self._scwad}[kind](equalised)

    def _scfa(self, faces: Tensor) -> Tensor:
        spectrum = torch.fft.rfft2(faces)
        gain = torch.fft.rfft2(self._known["scfa_face"]).abs() / spectrum.abs().clamp(min=0.1)
        auxiliary = torch.fft.irfft2(spectrum * gain, s=faces.shape[-2:])
        return faces.lerp(auxiliary, self._known["scfa_share"])

    def _scwad(self, faces: Tensor) -> Tensor:
        bright = (faces > faces.mean((2, 3), keepdim=True)).float().flatten(1)
        references = self._known["scwad_references"].flatten(1)
        distances = bright @ (1 - 2 * references).T + (references**2).sum(1)
        nearest, categories = distances.topk(3, largest=False)
        weights = nearest.flip(1)
        shares = torch.zeros_like(distances).scatter(1, categories, weights / weights.sum(1, True))
        return faces + (shares @ self._known["scwad_differences"].flatten(1)).view_as(faces)
