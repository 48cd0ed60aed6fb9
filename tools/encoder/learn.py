"""The loss, and the optimiser's loop."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

Batch = Sequence[Tensor]

# Peak step sizes: of the convolutions under Muon, and of all else under AdamW.
_MUON_RATE, _ADAM_RATE = 0.02, 2.5e-3
_MUON_MOMENTUM = 0.92
# Muon's quintic, which drives every singular value towards 1 (Jordan and others, 2024).
_QUINTIC = 3.4445, -4.775, 2.0315


class TellApart(nn.Module):
    """CosFace: a face must be nearer to its person's direction than to any other, by a margin."""

    def __init__(
        self, network: nn.Module, people: int, dimensions: int, margin: float, scale: float
    ) -> None:
        super().__init__()
        self.network, self._margin, self._scale = network, margin, scale
        self.directions = nn.Parameter(torch.randn(people, dimensions) * 0.02)

    def forward(self, faces: Tensor, who: Tensor) -> Tensor:
        embeddings = functional.normalize(self.network(faces)) * self._scale
        logits = (embeddings @ functional.normalize(self.directions).T).float()
        handicap = logits.new_full((len(who), 1), -self._margin * self._scale)
        return functional.cross_entropy(logits.scatter_add(1, who[:, None], handicap), who)


def learn(task: nn.Module, batches: Iterator[Batch], rates: Iterable[float], decay: float) -> float:
    """Take a step for each rate, which is a share of the peak. Gives the loss of the last few."""
    held = [part.clone() for part in next(batches)]
    device = held[0].device
    on_gpu = device.type == "cuda"
    task.to(device, memory_format=torch.channels_last).train()
    rate, adam_rate, loss = (torch.zeros((), device=device) for _ in range(3))
    kernels = [(p, torch.zeros_like(p)) for p in task.parameters() if p.ndim == 4]
    others = [p for p in task.parameters() if p.ndim != 4]
    adam = torch.optim.AdamW(
        others, adam_rate, (0.9, 0.99), weight_decay=0.05, fused=True, capturable=on_gpu
    )

    def step() -> None:
        task.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, cache_enabled=False):
            value = task(*held)
        value.backward()
        adam.step()
        with torch.no_grad():
            for kernel, momentum in kernels:
                momentum.lerp_(kernel.grad, 1 - _MUON_MOMENTUM)
                direction = _orthogonal(kernel.grad.lerp(momentum, _MUON_MOMENTUM))
                kernel -= (direction + kernel * decay) * rate
            loss.lerp_(value.float(), 0.05)

    run = _recorded(step) if on_gpu else step
    for share in rates:
        rate.fill_(_MUON_RATE * share)
        adam_rate.fill_(_ADAM_RATE * share)
        for part, new in zip(held, next(batches), strict=True):
            part.copy_(new)
        run()
    task.eval()
    return float(loss)


def _orthogonal(gradient: Tensor) -> Tensor:
    """Muon steps equally along all of a gradient's directions, and needs far fewer steps."""
    rows = gradient.flatten(1).bfloat16()
    rows = rows / (rows.norm() + 1e-9)
    linear, cubic, quintic = _QUINTIC
    for _ in range(4):
        gram = rows @ rows.T
        rows = rows.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), rows, beta=linear)
    return rows.view(gradient.shape)


def _recorded(step: Callable[[], None]) -> Callable[[], None]:
    """A small network waits on kernel launches, unless the whole step is replayed as one."""
    aside = torch.cuda.Stream()
    aside.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(aside):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(aside)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    replay: Callable[[], None] = graph.replay
    return replay
