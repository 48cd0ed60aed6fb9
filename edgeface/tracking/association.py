"""Pairing a frame's observations with tracks."""

from collections.abc import Mapping, Sequence

from edgeface.tracking.track import Observation, Track
from edgeface.tracking.tuning import TUNING
from edgeface.vision.landmarks import SAME_FACE_OVERLAP


def associate(
    time_s: float,
    followed: Mapping[Track, Observation],
    lost: Sequence[Track],
    found: Sequence[Observation],
    same_face: float,
) -> dict[Track, Observation]:
    """One to one. Of followed tracks that have landed on one face, all but one go without.

    The pairs that look alike come first, and then the nearest. An optimal assignment would give up
    a sure pair to make two doubtful ones, and so pass a name on.
    """

    def alike(track: Track, seen: Observation) -> bool:
        return (track.likeness(seen) or -1) >= same_face

    def rank(pair: tuple[Track, Observation]) -> tuple[float, float]:
        track, seen = pair
        likeness = (track.likeness(seen) or 0) if alike(track, seen) else 0
        return -likeness, track.widths_off_course(time_s, seen.landmarks.box)

    returns = [
        (track, seen)
        for track in lost
        for seen in found
        if alike(track, seen) or _could_have_moved(track, seen, time_s)
    ]
    pairs: dict[Track, Observation] = {}
    for track, seen in sorted([*followed.items(), *returns], key=rank):
        overlaps = (seen.landmarks.box.overlap(other.landmarks.box) for other in pairs.values())
        if track not in pairs and all(overlap <= SAME_FACE_OVERLAP for overlap in overlaps):
            pairs[track] = seen
    return pairs


def _could_have_moved(track: Track, seen: Observation, time_s: float) -> bool:
    box = seen.landmarks.box
    smaller, larger = sorted((box.width, track.landmarks.box.width))
    reach = TUNING.reach_widths + TUNING.reach_widths_per_s * (time_s - track.placed_s)
    return larger <= TUNING.size_change * smaller and track.widths_off_course(time_s, box) < reach
