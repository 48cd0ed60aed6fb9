"""python -m tools.encoder.train WORK: from faces.npz to network.npz, on a GPU if there is one."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import track

from tools.encoder.chance import Chance
from tools.encoder.compensate import Compensator
from tools.encoder.faces import Faces
from tools.encoder.identities import Identities
from tools.encoder.layout import HEIGHT, WIDTH
from tools.encoder.learn import Batch, TellApart, learn
from tools.encoder.network import Network
from tools.encoder.scenes import Scenes

STEPS = 8000
_BATCH = 192
# Making a face costs a CPU more than learning from it, so each is kept and seen about three times.
_FRESH, _KEPT = 64, 30_000
# Faces are made this many at a time, which stays in a CPU's cache.
_CHUNK = 16
# One network serves both base encoders.
_COMPENSATIONS = ("scwad", "scfa", "scfa", "scfa")
_WARM_UP_STEPS = 60
# The rate falls to nothing over this last share of the steps.
_COOLING = 0.8


def _batches(scenes: Scenes, compensate: Compensator, device: torch.device) -> Iterator[Batch]:
    chance = Chance(_CHUNK, device)
    faces = torch.zeros(_KEPT, 1, HEIGHT, WIDTH, dtype=torch.float16, device=device)
    people = torch.zeros(_KEPT, dtype=torch.long, device=device)
    made = 0
    while True:
        for _ in range((_FRESH if made > _BATCH else 10 * _FRESH) // _CHUNK):
            crops, who = scenes.batch(chance)
            kind = _COMPENSATIONS[made // _CHUNK % len(_COMPENSATIONS)]
            place = slice(made % _KEPT, made % _KEPT + _CHUNK)
            faces[place], people[place] = compensate(crops, kind), who
            made += _CHUNK
        chosen = torch.randint(min(made, _KEPT), (_BATCH,), device=device)
        half, other = faces[chosen].float().chunk(2)
        yield torch.cat([half.flip(-1), other]), people[chosen]


def train(work: Path, steps: int = STEPS) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # A blur's tails are denormal, which is slow on a CPU.
    gathered = np.load(work / "faces.npz")
    faces = Faces(work / "faces.npz", device)
    identities = Identities(faces)
    network = Network(torch.from_numpy(gathered["mask"]))
    batches = _batches(Scenes(faces, identities), Compensator(gathered, device), device)
    rates = [min((i + 1) / _WARM_UP_STEPS, 1, (1 - i / steps) / _COOLING) for i in range(steps)]
    shown = track(rates, "Training", console=Console(stderr=True))
    learn(TellApart(network, identities.count), batches, shown)
    np.savez(work / "network.npz", **network.weights())


if __name__ == "__main__":
    train(Path(sys.argv[1]))
