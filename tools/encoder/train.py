"""Training the network on a CPU."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import track

from edgeface.vision.compensation import Compensation
from tools.encoder.chance import Chance
from tools.encoder.faces import Faces
from tools.encoder.gather import read_compensation
from tools.encoder.identities import Identities
from tools.encoder.layout import HEIGHT, WIDTH
from tools.encoder.learn import Batch, TellApart, learn
from tools.encoder.network import Network
from tools.encoder.scenes import Hardship, Scenes


@dataclass(frozen=True, slots=True)
class Round:
    steps: int
    # The step size at the start, as a share of the peak. It falls evenly to nothing.
    rate: float
    made_up_people: int
    hardship: Hardship


# The first round levels off. New made-up people in gentler scenes take it further.
ROUNDS = (
    Round(
        4900,
        1,
        3000,
        Hardship(
            shadow=0.25, backdrop=0.5, glasses=0.12, patch=0.15, blur=0.35, noise=0.4, jitter=1
        ),
    ),
    Round(
        6500,
        0.7,
        6000,
        Hardship(
            shadow=0.15, backdrop=0.4, glasses=0.1, patch=0.1, blur=0.25, noise=0.3, jitter=0.75
        ),
    ),
)
_BATCH = 192
# Making a face costs more than learning from it, so each is kept and seen about three times.
_FRESH, _KEPT = 64, 30_000
# Faces are made this many at a time, which stays in the processor's cache.
_CHUNK = 16
# One network serves both base encoders, and sees more of the default.
_COMPENSATIONS = ("scfa", "scwad", "scwad", "scwad")
_WARM_UP_STEPS = 60


def _batches(scenes: Scenes, compensations: Sequence[Compensation]) -> Iterator[Batch]:
    faces = torch.zeros(_KEPT, 1, HEIGHT, WIDTH, dtype=torch.float16)
    people = torch.zeros(_KEPT, dtype=torch.long)
    made = 0
    while True:
        for _ in range(_FRESH // _CHUNK):
            crops, who = scenes.batch(Chance(_CHUNK))
            for crop, person in zip(crops[:, 0].byte().numpy(), who, strict=True):
                face = compensations[made % len(compensations)].apply(crop)
                faces[made % _KEPT], people[made % _KEPT] = torch.from_numpy(face), person
                made += 1
        chosen = torch.randint(min(made, _KEPT), (_BATCH,))
        half, other = faces[chosen].float().chunk(2)
        yield torch.cat([half.flip(-1), other]), people[chosen]


def train(work: Path, rounds: Sequence[Round] = ROUNDS) -> None:
    """From the gathered faces to network.npz."""
    torch.manual_seed(0)
    faces = Faces(work)
    compensations = [read_compensation(work, name) for name in _COMPENSATIONS]
    network = Network(faces.mask)
    task = None
    for number, each in enumerate(rounds, 1):
        identities = Identities(faces, each.made_up_people)
        earlier, task = task, TellApart(network, len(identities.parents[0]))
        if earlier:
            # A made-up person starts halfway between their parents, and a real one as they were.
            mothers, fathers = (earlier.directions.data[own] for own in identities.parents)
            task.directions.data = (mothers + fathers) / 2
        rates = [
            min((step + 1) / _WARM_UP_STEPS, each.rate * (1 - step / each.steps))
            for step in range(each.steps)
        ]
        shown = track(rates, f"Training, round {number}", console=Console(stderr=True))
        learn(task, _batches(Scenes(faces, identities, each.hardship), compensations), shown)
    np.savez(work / "network.npz", **network.weights())
