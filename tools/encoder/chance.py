"""Random numbers shaped to broadcast over a batch of faces, and the filters that they drive."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from tools.encoder.layout import HEIGHT, WIDTH


class Chance:
    """Each draw is N x 1 x 1 x 1: one number for each face."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.count, self.device = count, device
        self.x = torch.arange(WIDTH, device=device).float().view(1, 1, 1, -1)
        self.y = torch.arange(HEIGHT, device=device).float().view(1, 1, -1, 1)

    def between(self, low: float, high: float) -> Tensor:
        return torch.empty(self.count, 1, 1, 1, device=self.device).uniform_(low, high)

    def scale(self, low: float, high: float) -> Tensor:
        return self.between(math.log(low), math.log(high)).exp()

    def normal(self, spread: float) -> Tensor:
        return torch.randn(self.count, 1, 1, 1, device=self.device) * spread

    def happens(self, share: float) -> Tensor:
        return self.between(0, 1) < share

    def pick(self, choices: int) -> Tensor:
        return torch.randint(choices, (self.count,), device=self.device)

    def field(self, rows: int, columns: int) -> Tensor:
        """Smooth noise over the crop, with about this many bumps each way."""
        return spread_out(torch.randn(self.count, 1, rows, columns, device=self.device))


def spread_out(coarse: Tensor) -> Tensor:
    """Interpolate to the crop's size. Two products are far faster on a GPU than `interpolate`."""

    def basis(knots: int, size: int) -> Tensor:
        identity = torch.eye(knots, device=coarse.device)[None, None]
        return functional.interpolate(identity, (size, knots), mode="bicubic", align_corners=True)[
            0, 0
        ]

    return basis(coarse.shape[-2], HEIGHT) @ (coarse @ basis(coarse.shape[-1], WIDTH).T)


def blurred(images: Tensor, across_px: Tensor | float, down_px: Tensor | float) -> Tensor:
    """A Gaussian blur whose widths may differ for each image."""

    def kernel(size: int, sigma_px: Tensor | float) -> Tensor:
        places = torch.arange(size, device=images.device)
        return (-0.5 * ((places[:, None] - places) / sigma_px) ** 2).softmax(-1)

    rows, columns = images.shape[-2:]
    return kernel(rows, down_px) @ images @ kernel(columns, across_px).mT


def sample(images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The images' values at these pixel positions. Beyond the edge, the edge repeats."""
    rows, columns = images.shape[-2:]
    x, y = torch.broadcast_tensors(x * (2 / (columns - 1)) - 1, y * (2 / (rows - 1)) - 1)
    grid = torch.stack([x[:, 0], y[:, 0]], -1).expand(len(images), -1, -1, -1)
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=True)
