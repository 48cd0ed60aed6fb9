"""Searching for new faces only when and where the scene has changed."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edgeface.media.frame import Image, Picture, Window
from edgeface.vision.crop import shrink
from edgeface.vision.detector import View
from edgeface.vision.finder import Finder
from edgeface.vision.networks import Detection
from edgeface.vision.sighting import Box, Sighting
from edgeface.vision.tiles import tiles

# Seconds between searches of a changing scene, and of a still one.
_BUSY_S = 0.19
_STILL_S = 5.0
# Change is measured on a grid about this many cells across.
_GRID_CELLS = 80
# A cell has changed when the square root of its level has moved this much: 1.4 levels in the
# dark, 7 in mid-grey. Sensor noise raises the limit by this multiple of the median move.
_CHANGE_ROOT_LEVELS = 0.35
_NOISE_MULTIPLE = 5
# Fewer changed cells than this cannot be a face.
_FACE_CELLS = 3
# Change within this multiple of a followed face's box is that head moving.
_HEAD_FACES = 1.7


@dataclass(slots=True)
class _Tile:
    window: Window
    # The cells of the grid that this tile answers for.
    cells: Image
    passes: int = 0
    # Passes still owed since the last change, so that each gamma curve gets its turn.
    owed: int = 0
    searched_s: float = -math.inf


class Scanner:
    def __init__(self, area: Window) -> None:
        self._area = area
        width, height = area.right - area.left, area.bottom - area.top
        self._block = min(max(width, height) // _GRID_CELLS, width, height) or 1
        self._reference = np.zeros((height // self._block, width // self._block), np.float32)
        self._checked_s = -math.inf
        windows = tiles(area)
        cells = [np.ones_like(self._reference, bool), *self._nearest_cells(windows[1:])]
        self._tiles = [_Tile(*pair) for pair in zip(windows, cells, strict=True)]

    def _nearest_cells(self, windows: list[Window]) -> list[Image]:
        """For each of these overlapping windows, the cells that lie nearer its middle."""
        rows, columns = (np.indices(self._reference.shape) + 0.5) * self._block
        x, y = columns + self._area.left, rows + self._area.top
        distances = [
            np.hypot(x - (left + right) / 2, y - (top + bottom) / 2)
            for left, top, right, bottom in windows
        ]
        return [np.argmin(distances, axis=0) == index for index in range(len(windows))]

    def search_again(self, box: Box) -> None:
        """Treat this place as changed, since the face there is no longer followed."""
        self._reference[self._cells_under(box)] = -1

    def scan(
        self, finder: Finder, picture: Picture, time_s: float, known: list[Box]
    ) -> list[Sighting]:
        """The faces, other than the known ones, that are due to be found now."""
        if time_s - self._checked_s < _BUSY_S:
            return []
        first = self._checked_s == -math.inf
        self._checked_s = time_s
        changed = self._changed_cells(picture, known)
        proposals: list[Detection] = []
        for tile in self._tiles:
            moving = np.count_nonzero(changed & tile.cells) >= _FACE_CELLS
            if moving or tile.owed or time_s - tile.searched_s >= _STILL_S:
                view = View(picture, tile.window)
                gammas = view.gammas()
                tile.owed = len(gammas) - 1 if moving and not first else max(tile.owed - 1, 0)
                # The first frame is searched as a still is. Later the curves take turns.
                for gamma in gammas if first else [gammas[tile.passes % len(gammas)]]:
                    proposals += finder.propose(view, gamma)
                    tile.passes += 1
                tile.searched_s = time_s
        return finder.confirm(picture, proposals, known)

    def _changed_cells(self, picture: Picture, known: list[Box]) -> Image:
        luma = picture.luma[self._area.slices]
        roots = cv2.sqrt(shrink(luma, self._block).astype(np.float32))
        moves = cv2.absdiff(roots, self._reference)
        noise = min(float(np.median(moves[::3, ::3])), _CHANGE_ROOT_LEVELS / 2)
        changed = moves > _CHANGE_ROOT_LEVELS + _NOISE_MULTIPLE * noise
        # Only changed cells are brought up to date, so a slow change adds up until it counts.
        np.copyto(self._reference, roots, where=changed)
        for box in known:
            changed[self._cells_under(box.grown(_HEAD_FACES))] = False
        return changed

    def _cells_under(self, box: Box) -> tuple[slice, slice]:
        inside = box.moved(-self._area.left, -self._area.top)
        rows, columns = self._reference.shape
        window = Box(*(length / self._block for length in inside)).within(
            Window(0, 0, columns, rows)
        )
        return (window or Window(0, 0, 0, 0)).slices
