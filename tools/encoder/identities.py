"""People to train on: the real ones, and many more made up from pairs of them.

Two thousand people are too few to learn what tells faces apart. A made-up person takes some parts
of the face from one parent and the rest from another, and has a shape and a complexion of their
own. Each photo of them is made from a photo of each parent, so it varies as real photos do.
"""

import torch
from torch import Tensor

from tools.encoder.chance import Chance, sample, spread_out
from tools.encoder.faces import Faces
from tools.encoder.layout import LFW, MARGIN, MIDDLE_X, MOUTH_Y, NOSE_Y

# The share of each batch that shows made-up people.
_MADE_UP_SHARE = 0.45
# How sharply a face divides between its parents: 0 is an even blend, 4 is separate parts.
_PARTING = 3
# The spreads of a made-up person's own shape and complexion, and of the nose as a head turns.
_SHAPE_PX, _COMPLEXION, _TURN_PX = 1.2, 0.06, 4
# A person's chance to be drawn grows as this power of their number of photos.
_FAVOUR = 1.2


def _mirrored(knots: Tensor, sign: float = 1) -> Tensor:
    return (knots + sign * knots.flip(-1)) / 2**0.5


class Identities:
    def __init__(self, faces: Faces, made_up: int) -> None:
        self._faces, self._real, self._made_up = faces, len(faces.count), made_up
        source = faces.source[faces.first]
        self._odds = faces.count.clamp(max=12) ** _FAVOUR * (1 + (source != LFW))
        mothers = self._odds.multinomial(made_up, replacement=True)
        fathers = mothers.clone()
        for each in sorted(set(source.tolist())):
            partners = (self._odds * (source == each)).multinomial(made_up, replacement=True)
            fathers = torch.where(source[mothers] == each, partners, fathers)
        # The real people come first, each their own parents.
        themselves = torch.arange(self._real)
        self.parents = torch.cat([themselves, mothers]), torch.cat([themselves, fathers])

        def trait(rows: int, columns: int, sign: float = 1) -> Tensor:
            knots = _mirrored(torch.randn(self._real + made_up, 1, rows, columns), sign)
            knots[: self._real] = 0
            return knots

        self._parts = trait(5, 4) * _PARTING
        self._widening = trait(7, 6, -1) * _SHAPE_PX
        self._lengthening = trait(7, 6) * _SHAPE_PX
        self._complexion = trait(12, 10) * _COMPLEXION

    def draw(self, chance: Chance) -> tuple[Tensor, Tensor]:
        """Who each face of a batch is, and which photo of their mother it starts from."""
        who = self._odds.multinomial(chance.count, replacement=True)
        made_up = self._real + chance.pick(self._made_up)
        who = torch.where(chance.happens(_MADE_UP_SHARE).flatten(), made_up, who)
        return who, self._photo_of(self.parents[0][who], chance)

    def _photo_of(self, people: Tensor, chance: Chance) -> Tensor:
        return self._faces.first[people] + chance.pick(1 << 20) % self._faces.count[people]

    def portray(self, who: Tensor, photo: Tensor, x: Tensor, y: Tensor, chance: Chance) -> Tensor:
        """These people in a new pose. A pixel shows the point (x, y) of the aligned face."""
        faces, (mother, father) = self._faces, (each[who] for each in self.parents)
        # In the studio sets both parents stand under the same light.
        alike = faces.first[father] + (photo - faces.first[mother]) % faces.count[father]
        free = (faces.source[photo] == LFW) & (who >= self._real)
        photos = photo, torch.where(free, self._photo_of(father, chance), alike)

        talking = (-(((y - MOUTH_Y - 8) / 16) ** 2)).exp()
        x = x + spread_out(self._widening[who]) + chance.field(6, 5) * 0.4
        y = y + spread_out(self._lengthening[who]) + chance.field(6, 5) * (0.4 + talking * 0.8)
        depth = _depth(x, y)
        y = y + depth * chance.normal(_TURN_PX * 0.6)
        noses = [faces.nose_px[each].view(-1, 1, 1, 1) for each in photos]
        # Both parents are mirrored and turned until they look the same way.
        sides = [torch.where(free.view(-1, 1, 1, 1) & (nose < 0), -1, 1) for nose in noses]
        aim = (noses[0] * sides[0] + noses[1] * sides[1]) / 2 + chance.normal(_TURN_PX)
        first, second = (
            sample(
                faces.patches[each].float(),
                (x - MIDDLE_X + depth * (nose * side - aim)) * side + (MIDDLE_X + MARGIN),
                y + MARGIN,
            )
            for each, nose, side in zip(photos, noses, sides, strict=True)
        )
        levels = [each[..., 30:100, 25:75].mean((2, 3), True) + 1 for each in (first, second)]
        level = (levels[0] * levels[1]).sqrt()
        share = spread_out(self._parts[who]).sigmoid()
        blend = (first * (level / levels[0])).lerp(second * (level / levels[1]), share)
        return blend * spread_out(self._complexion[who]).exp()


def _depth(x: Tensor, y: Tensor) -> Tensor:
    """A rough head: 0 in the plane of the eyes and the mouth, and 1 at the tip of the nose."""
    aside = (x - MIDDLE_X) ** 2
    nose = (-aside / 200 - (y - NOSE_Y) ** 2 / 300).exp()
    return 0.75 * nose + (0.25 - aside / 1900).clamp(min=-1.2)
