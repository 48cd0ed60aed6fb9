"""Where to point the detector, which sees 192 pixels across whatever the picture's size."""

import math

import numpy as np

from edgeface.rectangles import Window

# The detector finds faces down to a twentieth of its view, so one view this wide, in pixels,
# finds every face that is large enough to name.
_ONE_VIEW_PX = 800
_TILE_PX = 720
# Tiles grow beyond full HD, which bounds the work: a face must then be a fiftieth of the picture.
_TILES_ALONG = 2.6
# Tiles share this much, so that a face too small for the whole view is whole in one of them.
OVERLAP = 0.15


def tiles(area: Window) -> list[Window]:
    """The whole area, then the overlapping parts of it in which small faces show."""
    width, height = area.width, area.height
    if max(width, height) <= _ONE_VIEW_PX:
        return [area]
    side = max(_TILE_PX, math.ceil(max(width, height) / _TILES_ALONG))
    return [area] + [
        Window(left, top, min(left + side, area.right), min(top + side, area.bottom))
        for top in _starts(area.top, height, side)
        for left in _starts(area.left, width, side)
    ]


def _starts(first: int, length: int, side: int) -> list[int]:
    slack = max(length - side, 0)
    count = math.ceil(slack / (side * (1 - OVERLAP))) + 1
    return [first + round(offset) for offset in np.linspace(0, slack, count)]
