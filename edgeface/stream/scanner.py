"""Searching for new faces only when and where the scene has changed."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edgeface.media.frame import Image, Picture, Window
from edgeface.vision.crop import power_of_two_below, shrink
from edgeface.vision.detector import View
from edgeface.vision.finder import Finder
from edgeface.vision.networks import Detection
from edgeface.vision.sighting import Box, Sighting
from edgeface.vision.tiles import tiles

# Seconds between searches of a changing scene, and of a still one.
_BUSY_S = 0.19
_STILL_S = 10.0
# Where there are tiles, the whole view only adds the large faces that straddle two of them.
_WHOLE_OF_TILED_S = 0.55
# Change is measured on a grid of at least this many cells across.
_GRID_CELLS = 80
# A cell has changed when the square root of its level has moved this much: 1.4 levels in the
# dark, 7 in mid-grey. Sensor noise raises the limit by a multiple of the usual move, up to a cap.
_CHANGE_ROOT_LEVELS = 0.35
_NOISE_MULTIPLE = 3
_MOST_NOISE = 0.15
# Fewer changed cells than this cannot be a face.
_FACE_CELLS = 3
# Change within this multiple of a followed face's box is that head moving.
_HEAD_FACES = 1.7


@dataclass(slots=True)
class _Tile:
    window: Window
    # The cells of the grid that this tile answers for.
    cells: Image
    rest_s: float = 0
    changed: bool = False
    passes: int = 0
    # Passes still owed since the last change, so that each gamma curve gets its turn.
    owed: int = 0
    searched_s: float = -math.inf


class Scanner:
    def __init__(self, area: Window) -> None:
        self._area = area
        width, height = area.right - area.left, area.bottom - area.top
        self._block = power_of_two_below(min(max(width, height) / _GRID_CELLS, width, height))
        self._reference = np.zeros((height // self._block, width // self._block), np.float32)
        self._checked_s = -math.inf
        windows = tiles(area)
        cells = [np.ones_like(self._reference, bool), *self._nearest_cells(windows[1:])]
        self._tiles = [_Tile(*pair) for pair in zip(windows, cells, strict=True)]
        if len(windows) > 1:
            self._tiles[0].rest_s = _WHOLE_OF_TILED_S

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
            tile.changed |= np.count_nonzero(changed & tile.cells) >= _FACE_CELLS
            wait_s = tile.rest_s if tile.changed or tile.owed else _STILL_S
            if time_s - tile.searched_s >= wait_s:
                view = View(picture, tile.window)
                gammas = view.gammas()
                # The first frame is searched as a still is. Later the curves take turns.
                due = gammas if first else [gammas[tile.passes % len(gammas)]]
                for gamma in due:
                    proposals += finder.propose(view, gamma)
                tile.passes += len(due)
                tile.owed = max((len(gammas) if tile.changed else tile.owed) - len(due), 0)
                tile.changed, tile.searched_s = False, time_s
        return finder.confirm(picture, proposals, known)

    def _changed_cells(self, picture: Picture, known: list[Box]) -> Image:
        luma = picture.luma[self._area.slices]
        roots = cv2.sqrt(shrink(luma, self._block).astype(np.float32))
        moves = cv2.absdiff(roots, self._reference)
        noise = min(cv2.mean(np.minimum(moves, _CHANGE_ROOT_LEVELS))[0], _MOST_NOISE)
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
