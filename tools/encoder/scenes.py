"""Putting a face into a random scene before a random camera. Lengths are in crop pixels."""

import torch
from torch import Tensor

from tools.encoder.chance import Chance, blurred, sample
from tools.encoder.faces import Faces
from tools.encoder.identities import Identities
from tools.encoder.layout import EYE_X, EYE_Y, HEIGHT, LFW, MARGIN, MIDDLE_X, YALE

# The share of LFW's faces that is relit, and of those, the share cut as tightly as Yale's.
_RELIT_SHARE, _RELIT_TIGHT_SHARE = 0.35, 0.45
_TIGHT_SHARE = 0.1
# The share of faces that meets each hardship.
_SHADOW_SHARE, _BACKDROP_SHARE, _GLASSES_SHARE, _COVERED_SHARE = 0.18, 0.45, 0.1, 0.11
_BLURRED_SHARE, _NOISY_SHARE = 0.28, 0.33


class Scenes:
    def __init__(self, faces: Faces, identities: Identities) -> None:
        self._faces, self._identities = faces, identities
        # A Yale photo over the same face lit from the front is that lamp's light, cast shadows
        # and all, and can be laid on any other face.
        self._lamp_photos = (faces.source == YALE).nonzero()[:, 0]
        lit = blurred(faces.patches[self._lamp_photos].float(), 1, 1)
        person, frontal = faces.person[self._lamp_photos], faces.frontal[self._lamp_photos]
        own = ((person[:, None] == person) & frontal).float()
        plain = (own / own.sum(1, True) @ lit.flatten(1)).view_as(lit)
        self._lamps = ((lit + 0.5) / (plain + 8)).clamp(max=2)

    def batch(self, chance: Chance) -> tuple[Tensor, Tensor]:
        """Crops in whole grey levels, as the product would cut them, and who is in each."""
        who, photo = self._identities.draw(chance)
        wild = (self._faces.source[photo] == LFW).view(-1, 1, 1, 1)
        relit, lamp = wild & chance.happens(_RELIT_SHARE), chance.pick(len(self._lamps))
        x, y = self._misalign(torch.where(relit.flatten(), self._lamp_photos[lamp], photo), chance)
        faces = self._identities.portray(who, photo, x, y, chance)
        faces = _wear_glasses(faces, x, y, chance)
        faces = _swap_backdrop(faces, x, y, wild & chance.happens(_BACKDROP_SHARE), chance)
        faces = _shade(faces, chance)

        # Yale's crops end here, so further out the light of their edge goes on.
        light = sample(self._lamps[lamp], x.clamp(19, 80) + MARGIN, y.clamp(26, 103) + MARGIN)
        ambient = chance.between(-0.3, 0.3).clamp(min=0)
        faces = torch.where(relit, faces * (light + ambient), faces)

        tight = chance.happens(_TIGHT_SHARE) | (relit & chance.happens(_RELIT_TIGHT_SHARE))
        inside = ((x - MIDDLE_X).abs() < chance.between(33, 44)) & (y > chance.between(10, 25))
        inside &= y < chance.between(103, 114)
        faces = _film(_cover(faces, chance), chance)
        # The studio sets are black outside their crops already, and noise must not fill that.
        outside = ~wild & (sample(self._faces.patches[photo].float(), x + MARGIN, y + MARGIN) == 0)
        faces = faces.masked_fill(outside | (tight & ~inside), 0)
        return torch.where(chance.happens(0.5), faces.flip(-1), faces), who

    def _misalign(self, photo: Tensor, chance: Chance) -> tuple[Tensor, Tensor]:
        """Random errors of alignment, on top of what the mesh really made of this light."""
        x, y = chance.x - MIDDLE_X, chance.y - HEIGHT / 2
        size = chance.between(0.25, 1.2)
        zoom, roll = chance.normal(0.025) * size + 1, chance.normal(0.025) * size
        x, y = (
            x * zoom + y * (roll + chance.normal(0.015) * size) + chance.normal(1.2) * size,
            y * (zoom + chance.normal(0.025) * size) - x * roll + chance.normal(1.2) * size,
        )
        x, y = x + MIDDLE_X, y + HEIGHT / 2
        a, b, c, d, e, f = self._faces.slip[photo].view(-1, 6, 1, 1).chunk(6, 1)
        return a * x + b * y + c, d * x + e * y + f


def _wear_glasses(faces: Tensor, x: Tensor, y: Tensor, chance: Chance) -> Tensor:
    aside, half_width = (x - MIDDLE_X).abs(), chance.between(15, 19)
    down, squareness = y - EYE_Y - chance.between(0, 5), chance.between(2, 4)
    radius = ((aside - EYE_X - 1).abs() / half_width) ** squareness
    radius = (radius + (down.abs() / chance.between(9, 15)) ** squareness) ** (1 / squareness)
    from_wire = torch.minimum((radius - 1).abs() * 14, (down + 4).abs() + (radius < 1) * 9)
    wire = (chance.between(0.7, 2.2) - from_wire).clamp(0, 1) * (aside < 47)
    glare = (chance.field(12, 10) - chance.between(0.5, 3)).clamp(0, 1) * 0.7 + chance.normal(0.12)
    level = faces.mean((2, 3), True)
    worn = (faces + (radius < 1) * glare * level).lerp(level * chance.scale(0.1, 1.6), wire)
    return torch.where(chance.happens(_GLASSES_SHARE), worn.clamp(min=0), faces)


def _swap_backdrop(faces: Tensor, x: Tensor, y: Tensor, chosen: Tensor, chance: Chance) -> Tensor:
    """A press photographer's backdrop says nothing of who stands before it."""
    radius = ((x - MIDDLE_X) / chance.between(43, 54)) ** 2 + (
        (y - 52) / chance.between(62, 78)
    ) ** 2
    backdrop = faces.roll(1, 0).flip(-2) * chance.between(0, 0.7) + chance.between(0, 170)
    return faces.lerp(backdrop, ((radius - 1) * 6).clamp(0, 1) * chosen)


def _shade(faces: Tensor, chance: Chance) -> Tensor:
    """Uneven light everywhere, and for some a shadow with an edge."""
    slope = (chance.x - MIDDLE_X) * chance.normal(0.006) + chance.field(4, 4) * chance.between(
        0, 0.25
    )
    shadow = (chance.field(3, 3) * chance.scale(2, 20)).sigmoid() * chance.between(0.2, 0.8)
    return faces * slope.exp() * (1 - shadow * chance.happens(_SHADOW_SHARE))


def _cover(faces: Tensor, chance: Chance) -> Tensor:
    """Hide a patch, as a hand, hair or a microphone would."""
    hidden = (chance.x - chance.between(0, 100)).abs() < chance.between(6, 28)
    hidden = hidden & ((chance.y - chance.between(0, 120)).abs() < chance.between(6, 22))
    thing = faces.mean((2, 3), True) * chance.scale(0.2, 1.6) * (chance.field(8, 8) * 0.2).exp()
    return torch.where(hidden & chance.happens(_COVERED_SHARE), thing, faces)


def _film(faces: Tensor, chance: Chance) -> Tensor:
    """The lens, the exposure and the sensor."""
    soft = chance.happens(_BLURRED_SHARE)
    sigma_px = torch.where(soft, chance.scale(0.5, 2.0), 0.8)
    smooth = blurred(
        faces, sigma_px * chance.scale(0.75, 1.33), sigma_px * chance.scale(0.75, 1.33)
    )
    faces = faces.lerp(smooth, torch.where(soft, 1, chance.between(-1.2, 0.3))).clamp(min=0)
    gain = torch.where(chance.happens(0.12), chance.scale(0.12, 0.6), chance.scale(0.7, 1.35))
    faces = 255 * (faces * (gain / 255)) ** chance.scale(0.75, 1.33)
    # A small face's noise is enlarged with it.
    grain_px = chance.between(0.3, 1.2)
    grain = blurred(torch.randn_like(faces), grain_px, grain_px) * (grain_px * 3.3)
    spread = torch.where(chance.happens(_NOISY_SHARE), chance.scale(1, 6), 0.5)
    return (faces + grain * spread * (0.25 + faces / 170).sqrt()).clamp(0, 255).round()
