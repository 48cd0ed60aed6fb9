"""The loss, and the optimiser's loop."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from tools.encoder.network import DIMENSIONS, Network

# Compensated faces, and who each is.
Batch = tuple[Tensor, Tensor]

_MARGIN, _SCALE = 0.25, 28
# Peak step sizes: of the convolutions under Muon, and of all else under AdamW.
_MUON_RATE, _ADAM_RATE = 0.02, 2.5e-3
_MUON_DECAY, _ADAM_DECAY = 0.03, 0.05
_MUON_MOMENTUM = 0.92
# Muon's quintic, which drives every singular value towards 1 (Jordan and others, 2024).
_QUINTIC = 3.4445, -4.775, 2.0315


class TellApart(nn.Module):
    """CosFace: a face must be nearer to its person's direction than to any other, by a margin."""

    def __init__(self, network: Network, people: int) -> None:
        super().__init__()
        self.network = network
        self.directions = nn.Parameter(torch.randn(people, DIMENSIONS) * 0.02)

    def forward(self, faces: Tensor, who: Tensor) -> Tensor:
        embeddings = functional.normalize(self.network(faces)) * _SCALE
        logits = (embeddings @ functional.normalize(self.directions).T).float()
        handicap = logits.new_full((len(who), 1), -_MARGIN * _SCALE)
        return functional.cross_entropy(logits.scatter_add(1, who[:, None], handicap), who)


def learn(task: TellApart, batches: Iterator[Batch], rates: Iterable[float]) -> None:
    """Take a step for each rate, which is a share of the peak."""
    task.train()
    kernels = [(p, torch.zeros_like(p)) for p in task.parameters() if p.ndim == 4]
    others = [p for p in task.parameters() if p.ndim != 4]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=_ADAM_DECAY, fused=True)
    for rate, batch in zip(rates, batches, strict=False):
        task.zero_grad()
        with torch.autocast("cpu", torch.bfloat16):
            loss = task(*batch)
        loss.backward()
        adam.param_groups[0]["lr"] = _ADAM_RATE * rate
        adam.step()
        for kernel, momentum in kernels:
            assert kernel.grad is not None
            momentum.lerp_(kernel.grad, 1 - _MUON_MOMENTUM)
            direction = _orthogonal(kernel.grad.lerp(momentum, _MUON_MOMENTUM))
            kernel.data -= (direction + kernel.data * _MUON_DECAY) * (_MUON_RATE * rate)


def _orthogonal(gradient: Tensor) -> Tensor:
    """Muon steps equally along all of a gradient's directions, and needs far fewer steps."""
    rows: Tensor = gradient.flatten(1).bfloat16()
    rows = rows / (rows.norm() + 1e-9)
    linear, cubic, quintic = _QUINTIC
    for _ in range(4):
        gram = rows @ rows.T
        rows = rows.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), rows, beta=linear)
    return rows.view(gradient.shape)
