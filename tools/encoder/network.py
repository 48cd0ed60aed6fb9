"""The convolutional network. It uses only what onnxruntime runs fast on 8-bit integers."""

import math
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from tools.encoder.layout import HEIGHT, MID_GREY, WIDTH

# Each stage's channels and residual blocks. Every stage after the first halves the resolution.
_STAGES = ((32, 0), (64, 1), (96, 1))
# Folding tiles of this many pixels into channels makes the first convolution a wide, fast one.
_TILE_PX = 4
_LAST_CHANNELS = 48
_DROPOUT = 0.1
DIMENSIONS = 192


class Convolution(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, side: int = 3, stride: int = 1) -> None:
        convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
        super().__init__(convolution, nn.BatchNorm2d(outputs))

    def folded(self, name: str) -> dict[str, Tensor]:
        """The kernel and bias that do the batch norm's work too. The name gains the stride."""
        convolution, norm = self
        assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        parts = fuse_conv_bn_eval(convolution, norm).named_parameters()
        return {f"{name}.{convolution.stride[0]}.{part}": value for part, value in parts}


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(channels, channels), Convolution(channels, channels)
        nn.init.constant_(self.second.get_parameter("1.weight"), 0.2)

    def forward(self, maps: Tensor) -> Tensor:
        return torch.add(maps, self.second(self.first(maps).relu_()))


class Network(nn.Module):
    def __init__(self, mask: Tensor) -> None:
        super().__init__()
        self._mask = mask
        self._layers: list[Convolution | Block] = []
        channels = _TILE_PX**2
        for index, (width, blocks) in enumerate(_STAGES):
            self._layers.append(Convolution(channels, width, stride=2 if index else 1))
            self._layers += [Block(width) for _ in range(blocks)]
            channels = width
        self._layers.append(Convolution(channels, _LAST_CHANNELS, side=1))
        self.layers = nn.ModuleList(self._layers)
        cell_px = _TILE_PX * 2 ** (len(_STAGES) - 1)
        cells = math.ceil(HEIGHT / cell_px) * math.ceil(WIDTH / cell_px)
        self.project = nn.Linear(_LAST_CHANNELS * cells, DIMENSIONS, bias=False)
        self.centre = nn.BatchNorm1d(DIMENSIONS, affine=False)

    def forward(self, faces: Tensor) -> Tensor:
        maps = functional.pixel_unshuffle((faces - MID_GREY) * (self._mask / MID_GREY), _TILE_PX)
        maps = maps.contiguous(memory_format=torch.channels_last)
        for layer in self._layers:
            maps = layer(maps).relu_()
        features = functional.dropout(maps.flatten(1), _DROPOUT, self.training)
        centred: Tensor = self.centre(self.project(features))
        return centred

    def weights(self) -> dict[str, NDArray[Any]]:
        """The arrays from which features.network builds the same function."""
        self.eval()
        found = {"mask": self._mask}
        for index, layer in enumerate(self._layers):
            if isinstance(layer, Block):
                found |= layer.first.folded(f"{index}.first")
                found |= layer.second.folded(f"{index}.second")
            else:
                found |= layer.folded(f"{index}.plain")
        mean, variance = map(self.centre.get_buffer, ("running_mean", "running_var"))
        gain = (variance + self.centre.eps).rsqrt()
        found |= {"project": self.project.weight * gain[:, None], "offset": -mean * gain}
        return {name: value.detach().contiguous().numpy() for name, value in found.items()}
