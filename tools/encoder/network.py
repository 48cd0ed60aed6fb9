"""The convolutional projection. It uses only what onnxruntime runs fast on 8-bit integers."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from tools.encoder.layout import HEIGHT, MID_GREY, WIDTH

# Each stage's channels and residual blocks. Every stage after the first halves the resolution.
Stages = Sequence[tuple[int, int]]


def _convolution(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = _convolution(channels, channels), _convolution(channels, channels)
        nn.init.constant_(self.second[1].weight, 0.2)

    def forward(self, maps: Tensor) -> Tensor:
        return (maps + self.second(self.first(maps).relu())).relu()


class Network(nn.Module):
    def __init__(
        self,
        stages: Stages,
        dimensions: int,
        mask: Tensor,
        *,
        tile: int = 4,
        neck: int = 48,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.register_buffer("mask", mask)
        self._tile, self._dropout = tile, dropout
        layers: list[nn.Module] = []
        channels = tile**2
        for index, (width, blocks) in enumerate(stages):
            layers.append(_convolution(channels, width, stride=2 if index else 1))
            layers += [Block(width) for _ in range(blocks)]
            channels = width
        self.layers = nn.ModuleList([*layers, _convolution(channels, neck, side=1)])
        cell_px = tile * 2 ** (len(stages) - 1)
        cells = math.ceil(HEIGHT / cell_px) * math.ceil(WIDTH / cell_px)
        self.project = nn.Linear(neck * cells, dimensions, bias=False)
        self.centre = nn.BatchNorm1d(dimensions, affine=False)

    def forward(self, faces: Tensor) -> Tensor:
        # Folding tiles of pixels into channels makes the first convolution a wide, fast one.
        maps = functional.pixel_unshuffle((faces - MID_GREY) * self.mask / MID_GREY, self._tile)
        maps = maps.contiguous(memory_format=torch.channels_last)
        for layer in self.layers:
            maps = layer(maps) if isinstance(layer, Block) else layer(maps).relu()
        features = functional.dropout(maps.flatten(1), self._dropout, self.training)
        return self.centre(self.project(features).float())

    def weights(self) -> dict[str, NDArray[Any]]:
        """The arrays from which graph.py builds the same function, with batch norms folded in."""
        self.eval()
        found = {"mask": self.mask}
        for index, layer in enumerate(self.layers):
            pairs = (
                {"first": layer.first, "second": layer.second}
                if isinstance(layer, Block)
                else {"plain": layer}
            )
            for role, (convolution, norm) in pairs.items():
                fused = fuse_conv_bn_eval(convolution, norm)
                name = f"{index}.{role}.{convolution.stride[0]}"
                found |= {f"{name}.weight": fused.weight, f"{name}.bias": fused.bias}
        gain = (self.centre.running_var + self.centre.eps).rsqrt()
        found |= {
            "project": self.project.weight * gain[:, None],
            "offset": -self.centre.running_mean * gain,
        }
        return {name: value.detach().cpu().contiguous().numpy() for name, value in found.items()}
