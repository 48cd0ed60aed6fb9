"""Searching for new faces only when and where the scene has changed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgeface.arrays import Pixels
from edgeface.media.frame import Picture
from edgeface.media.shrink import power_of_two_below, shrink
from edgeface.rectangles import Box, Window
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
from edgeface.vision.tiles import OVERLAP, tiles

# Seconds between searches of a changing scene, and of a still one.
_BUSY_S = 0.19
_STILL_S = 10.0
# A change that goes on with no new face in it is mostly bodies, leaves or a shaking camera. After
# this many searches in a row without one, a tile waits this long. With no face in it at all, a
# tile of a large frame waits longer still.
_FRUITLESS_SEARCHES = 2
_FRUITLESS_S, _FACELESS_S = 0.38, 0.55
# While a change goes on in ordinary light, a proposal under this score is left for a later frame.
_FAINT_SCORE = 0.45
# One that proved to be no face is not tried again for this long, unless it gains this much score.
_REFUSED_S, _BETTER_SCORE = 1.2, 0.08
# Change is measured on a grid of at least this many cells across.
_GRID_CELLS = 80
# A cell has changed when the square root of its level has moved this much: 1.4 levels in the
# dark, 7 in mid-grey. Sensor noise raises the limit by a multiple of the usual move, up to a cap.
_CHANGE_ROOT_LEVELS = 0.35
_NOISE_MULTIPLE = 3
_MOST_NOISE = 0.15
# Change within this multiple of a followed face's box is that head moving.
_HEAD_FACES = 1.7


@dataclass(slots=True, eq=False)
class _Tile:
    window: Window
    # The cells of the grid that this tile answers for.
    cells: Pixels
    changed: bool = False
    fruitless: int = 0
    passes: int = 0
    # Passes still owed since the last change, so that each gamma curve gets its turn.
    owed: int = 0
    searched_s: float = -math.inf


class MotionGate:
    def __init__(self, area: Window, ignored: Sequence[Window]) -> None:
        self._area = area
        width, height = area.width, area.height
        self._block = power_of_two_below(min(max(width, height) / _GRID_CELLS, width, height))
        self._reference = np.zeros((height // self._block, width // self._block), np.float32)
        self._ignored = [Box(each.left, each.top, each.width, each.height) for each in ignored]
        self._checked_s = -math.inf
        self._refused: list[tuple[float, Detection]] = []
        self._whole, *self._parts = (
            _Tile(window, self._cells_of(window)) for window in tiles(area)
        )

    def _cells_of(self, window: Window) -> Pixels:
        """The cells far enough from a window's cut edges for it to show a face there whole."""
        rim = window.width * OVERLAP / 2
        left, top, right, bottom = (
            edge if edge == outer else edge + inward * rim
            for edge, outer, inward in zip(window, self._area, (1, 1, -1, -1), strict=True)
        )
        cells = np.zeros_like(self._reference, bool)
        cells[self._cells_under(Box(left, top, right - left, bottom - top))] = True
        return cells[1:, 1:]

    def search_again(self, box: Box) -> None:
        """Treat this place as changed, since the face there is no longer followed."""
        self._reference[self._cells_under(box)] = -1

    def scan(self, picture: Picture, time_s: float, known: list[Box]) -> list[FaceLandmarks]:
        """The faces, other than the known ones, that are due to be found now."""
        if time_s - self._checked_s < _BUSY_S:
            return []
        first = self._checked_s == -math.inf
        self._checked_s = time_s
        self._mark(self._changed_cells(picture, known))
        peopled = [self._nearest_part(box) for box in known] if self._parts else [self._whole]
        proposals = [
            proposal
            for tile in (self._whole, *self._parts)
            if self._is_due(tile, time_s, peopled=tile in peopled)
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
        rest_s *= tile.fruitless >= _FRUITLESS_SEARCHES
        return time_s - tile.searched_s >= (rest_s if tile.changed or tile.owed else _STILL_S)

    def _search(
        self, picture: Picture, tile: _Tile, time_s: float, *, thorough: bool
    ) -> list[Detection]:
        """The first frame is searched as a still is. Later the gamma curves take turns."""
        view = DetectorInput(picture, tile.window)
        gammas = view.gammas()
        due = gammas if thorough else [gammas[tile.passes % len(gammas)]]
        least_score = _FAINT_SCORE if tile.fruitless and due == [1] else 0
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

    def _mark(self, changed: Pixels) -> None:
        """Mark the whole view, and as few of the overlapping parts as cover the change."""
        self._whole.changed |= bool(changed.any())
        while self._parts:
            counts = [np.count_nonzero(changed & tile.cells) for tile in self._parts]
            if not max(counts):
                break
            best = self._parts[counts.index(max(counts))]
            best.changed = True
            changed &= ~best.cells

    def _changed_cells(self, picture: Picture, known: list[Box]) -> Pixels:
        luma = picture.luma[self._area.slices]
        roots = cv2.sqrt(shrink(luma, self._block).astype(np.float32))
        moves = cv2.absdiff(roots, self._reference)
        noise = min(cv2.mean(np.minimum(moves, _CHANGE_ROOT_LEVELS))[0], _MOST_NOISE)
        changed = moves > _CHANGE_ROOT_LEVELS + _NOISE_MULTIPLE * noise
        for box in (*self._ignored, *(face.grown(_HEAD_FACES) for face in known)):
            changed[self._cells_under(box)] = False
        # Only changed cells are brought up to date, so a slow change adds up until it counts.
        np.copyto(self._reference, roots, where=changed)
        # A face changes a patch of cells, where noise changes single ones and tremor thin lines.
        pairs: Pixels = changed[1:] & changed[:-1]
        return np.asarray(pairs[:, 1:] & pairs[:, :-1])

    def _cells_under(self, box: Box) -> tuple[slice, slice]:
        inside = box.moved(-self._area.left, -self._area.top)
        rows, columns = self._reference.shape
        window = Box(*(length / self._block for length in inside)).within(
            Window(0, 0, columns, rows)
        )
        return (window or Window(0, 0, 0, 0)).slices
