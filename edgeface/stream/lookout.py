"""The pixel work of one camera: following known faces, looking at those due, finding new ones."""

import logging
from collections.abc import Sequence

from edgeface.media.frame import Picture, Window
from edgeface.model.model import Model
from edgeface.stream.follower import Follower
from edgeface.stream.scanner import Scanner
from edgeface.stream.schedule import ASTRAY_LIKENESS, JUMP_LIKENESS, look_is_due
from edgeface.stream.track import Look, Track
from edgeface.vision.finder import MAX_FACES, Finder
from edgeface.vision.prepare import prepare
from edgeface.vision.sighting import Sighting

_log = logging.getLogger(__name__)

# Followed boxes that overlap by more than this may have swapped faces.
_TOUCHING_OVERLAP = 0.25


class Lookout:
    """Watches one area of frames of one size."""

    def __init__(self, finder: Finder, area: Window) -> None:
        self._finder, self._area = finder, area
        self._scanner = Scanner(area)
        self._followers: dict[Track, Follower] = {}
        self._crowded = False

    def observe(
        self, picture: Picture, time_s: float, tracks: Sequence[Track], model: Model
    ) -> tuple[dict[Track, Look | None], list[Look]]:
        """Move the tracks along. Returns the looks at those that were due, and at new faces."""
        in_view = [track for track in tracks if track.in_view]
        same_face = model.thresholds.same_face
        again = {
            track: self._inside(self._finder.find_again(picture, track.sighting, astray=astray))
            for track, astray in self._follow(picture, time_s, in_view, same_face).items()
        }
        known = [seen.box for track in in_view if (seen := again.get(track, track.sighting))]
        found = [
            s for s in self._scanner.scan(self._finder, picture, time_s, known) if self._inside(s)
        ]
        found = self._within_limit(found, len(known))

        looks = _look_at(picture, [*filter(None, again.values()), *found], model)
        at_tracks = {track: looks.pop(0) if sighting else None for track, sighting in again.items()}
        return at_tracks, looks

    def remember(self, picture: Picture, time_s: float, tracks: Sequence[Track]) -> None:
        """Start following afresh each face that was looked at in this frame."""
        earlier, self._followers = self._followers, {}
        for track in tracks:
            if track.in_view:
                follower = earlier.pop(track, None)
                if follower is None or track.looked_s == time_s:
                    velocity = follower.velocity if follower else (0, 0)
                    follower = Follower(picture.luma, track.sighting.box, velocity)
                self._followers[track] = follower
        for track in earlier:
            self._scanner.search_again(track.sighting.box)

    def _follow(
        self, picture: Picture, time_s: float, tracks: list[Track], same_face: float
    ) -> dict[Track, bool]:
        """Returns the tracks that are due for a look, and whether each may have gone astray."""
        steps = {track: self._followers[track].follow(picture.luma) for track in tracks}
        for track, step in steps.items():
            if step.dx or step.dy:
                track.sighting = track.sighting.moved(step.dx, step.dy)
            if step.like_previous < JUMP_LIKENESS:
                track.interrupted = True
        due = [track for track in tracks if look_is_due(track, steps[track], time_s, same_face)]
        # Faces that touch are looked at together, so that the tracker can tell which is whose.
        touching = [
            track
            for track in tracks
            if track not in due
            and any(track.sighting.box.overlap(o.sighting.box) > _TOUCHING_OVERLAP for o in due)
        ]
        return {
            track: bool(track.doubts) or steps[track].like_last_look < ASTRAY_LIKENESS
            for track in due + touching
        }

    def _inside(self, sighting: Sighting | None) -> Sighting | None:
        if sighting is None:
            return None
        x, y = sighting.box.centre
        left, top, right, bottom = self._area
        return sighting if left <= x < right and top <= y < bottom else None

    def _within_limit(self, found: list[Sighting], known: int) -> list[Sighting]:
        room = max(MAX_FACES - known, 0)
        if len(found) > room and not self._crowded:
            self._crowded = True
            _log.warning(
                "over %d faces are in view; the rest are passed over: set a region", MAX_FACES
            )
        return found[:room]


def _look_at(picture: Picture, sightings: list[Sighting], model: Model) -> list[Look]:
    """Match the usable faces as one batch. The others would cost the encoder's time for nothing."""
    faces = [prepare(picture, sighting, model.recipe) for sighting in sightings]
    flaws = [model.thresholds.flaw(face.quality) for face in faces]
    matches = iter(model.match([face for face, flaw in zip(faces, flaws, strict=True) if not flaw]))
    return [
        Look(sighting, None if flaw else next(matches), flaw)
        for sighting, flaw in zip(sightings, flaws, strict=True)
    ]
