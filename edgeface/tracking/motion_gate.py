"""Searching for new faces only when and where the scene has changed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeface.arrays import Pixels
from edgeface.media.frame import Picture
from edgeface.rectangles import Box, Window
from edgeface.tracking.change_grid import ChangeGrid
from edgeface.vision.detector import DetectorInput
from edgeface.vision.finder import (
    confirm,
    fill_in,
    is_new,
    may_be_too_close,
    stand_back,
)
from edgeface.vision.landmarks import FaceLandmarks
from edgeface.vision.networks import Detection
from edgeface.vision.tiles import tiles

# Seconds between searches of a changing scene, and of a still one.
_BUSY_S = 0.2
_STILL_S = 10.0
# A change that goes on with no new face in it is mostly bodies, leaves or a shaking camera. After
# this many searches in a row without one, a tile is searched once in this many seconds. With no
# face in it at all, a tile of a large frame waits longer still.
_FRUITLESS_SEARCHES = 2
_FRUITLESS_S, _FACELESS_S = 0.4, 0.6
# While a change goes on in ordinary light, a proposal under this score is left for a later frame.
FAINT_SCORE = 0.45
# One that proved to be no face is not tried again for this long, unless it gains this much score.
_REFUSED_S, _BETTER_SCORE = 1.2, 0.08
# Change is measured on a grid of at least this many cells across.
_GRID_CELLS = 80
# Change within this multiple of a followed face's box is that head moving.
_HEAD_FACES = 1.7


@dataclass(slots=True, eq=False)
class _Tile:
    window: Window
    changed: bool = False
    fruitless: int = 0
    passes: int = 0
    # Passes still owed since the last change, so that each gamma curve gets its turn.
    owed: int = 0
    searched_s: float = -_STILL_S


class MotionGate:
    def __init__(self, area: Window, ignored: Sequence[Window]) -> None:
        self._area = area
        self._grid = ChangeGrid(area, ignored, _GRID_CELLS)
        self._checked: int | None = None
        self._refused: list[tuple[float, Detection]] = []
        self._whole, *self._parts = map(_Tile, tiles(area))

    @property
    def has_searched(self) -> bool:
        return self._checked is not None

    def is_due(self, time_s: float) -> bool:
        return _beat(time_s) != self._checked

    def search_again(self, box: Box) -> None:
        """Treat this place as changed, since the face there is no longer followed."""
        self._grid.forget(box)

    def scan(self, picture: Picture, time_s: float, known: list[Box]) -> list[FaceLandmarks]:
        """The faces, other than the known ones, that are due to be found now."""
        if not self.is_due(time_s):
            return []
        first, self._checked = not self.has_searched, _beat(time_s)
        heads = [face.grown(_HEAD_FACES) for face in known]
        changed = _patches(self._grid.changes(picture, heads))
        self._whole.changed |= bool(changed.any())
        for index in self._grid.cover(changed, [tile.window for tile in self._parts]):
            self._parts[index].changed = True
        peopled = [self._nearest_part(box) for box in known] if self._parts else [self._whole]
        proposals = [
            proposal
            for tile in (self._whole, *self._parts)
            if first or self._is_due(tile, time_s, peopled=tile in peopled)
            for proposal in self._search(picture, tile, time_s, thorough=first)
        ]
        if not known and may_be_too_close(proposals, self._area):
            proposals += stand_back(picture, self._area)
        proposals = self._untried(proposals, time_s)
        found = confirm(picture, proposals, known)
        found += fill_in(picture, self._area, found, known)
        faces = known + [face.box for face in found]
        self._refused += [(time_s, each) for each in proposals if is_new(each.box, faces)]
        for face in found:
            (self._nearest_part(face.box) if self._parts else self._whole).fruitless = 0
        return found

    def _is_due(self, tile: _Tile, time_s: float, *, peopled: bool) -> bool:
        # Where people are in a large frame, there is mostly a crowd.
        if not tile.changed or (peopled and self._parts):
            tile.fruitless = 0
        rest_s = _FRUITLESS_S if peopled else _FACELESS_S
        if not (tile.changed or tile.owed):
            tile.passes, rest_s = 0, _STILL_S
        elif tile.fruitless < _FRUITLESS_SEARCHES:
            return True
        return _beat(time_s, rest_s) != _beat(tile.searched_s, rest_s)

    def _search(
        self, picture: Picture, tile: _Tile, time_s: float, *, thorough: bool
    ) -> list[Detection]:
        """The first frame is searched as a still is. Later the gamma curves take turns."""
        view = DetectorInput(picture, tile.window)
        gammas = view.gammas()
        turn = tile.passes if tile.changed or tile.owed else _beat(time_s, _STILL_S)
        due = gammas if thorough else [gammas[turn % len(gammas)]]
        least_score = FAINT_SCORE if tile.fruitless and due == [1] else 0
        tile.passes += len(due)
        tile.fruitless += 1
        tile.owed = max((len(gammas) if tile.changed else tile.owed) - len(due), 0)
        tile.changed, tile.searched_s = False, time_s
        return [p for gamma in due for p in view.detect(gamma) if p.score >= least_score]

    def _untried(self, proposals: list[Detection], time_s: float) -> list[Detection]:
        self._refused = [each for each in self._refused if time_s - each[0] < _REFUSED_S]
        return [
            proposal
            for proposal in proposals
            if is_new(
                proposal.box,
                [old.box for _, old in self._refused if proposal.score < old.score + _BETTER_SCORE],
            )
        ]

    def _nearest_part(self, box: Box) -> _Tile:
        return min(self._parts, key=lambda tile: math.dist(tile.window.centre, box.centre))


def _patches(changed: Pixels) -> Pixels:
    """The last cell of each changed square of four.

    A face changes a patch of cells, where noise changes single ones and tremor thin lines.
    """
    squares = np.zeros_like(changed)
    pairs = changed[1:] & changed[:-1]
    squares[1:, 1:] = pairs[:, 1:] & pairs[:, :-1]
    return squares


def _beat(time_s: float, period_s: float = _BUSY_S) -> int:
    """Searches keep to the clock, so that they fall on the same frames after any were skipped."""
    return math.floor(time_s / period_s + 0.0001)
