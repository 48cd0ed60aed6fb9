"""Turning looks into visits. It sees boxes and matches, never pixels or a clock."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from edgeface.events.types import Cause, TrackedFace
from edgeface.model.metadata import Person
from edgeface.stream.evidence import Evidence
from edgeface.stream.track import Look, Track
from edgeface.vision.sighting import SAME_FACE_OVERLAP

# A track outlives its face by this long, to bridge a hand, a passer-by or a turn of the head.
_LINGER_S = 1.0
# A lost face may reappear this many of its widths away, or anywhere when it looks the same.
_REAPPEAR_WIDTHS = 1.0
# Doubt splits a track after this long, or sooner after this many usable looks.
_DOUBT_S = 0.22
_DOUBTING_LOOKS = 3
# Seconds of looks before the face that takes over from a named one can be a stranger.
_AFTER_A_NAME_S = 1.8


@dataclass(frozen=True, slots=True)
class Change:
    """An event about one track, before it is numbered and addressed."""

    type: Literal["arrived", "identified", "stranger", "left"]
    face: TrackedFace
    replaces: int | None = None
    cause: Cause = "gone"
    duration_s: float = 0


class Tracker:
    def __init__(self, people: Sequence[Person], same_face: float) -> None:
        self.tracks: list[Track] = []
        self._people, self._same_face = people, same_face
        self._numbers = itertools.count(1)
        self._changes: list[Change] = []

    def update(
        self, time_s: float, looks: Mapping[Track, Look | None], found: Sequence[Look]
    ) -> list[Change]:
        """Take a frame's looks at tracks (None: the face has gone) and at newly found faces."""
        for track in self.tracks:
            if track.in_view and looks.get(track, True) is None:
                track.in_view = False
        assigned = self._assign(looks, found)
        for track in list(self.tracks):
            if track in assigned:
                self._take(track, time_s, assigned[track])
            elif track.in_view and not (track.doubts or track.interrupted):
                track.stay(time_s)
            elif not track.in_view and time_s - track.seen_s > _LINGER_S:
                self._end(track, "gone")
        for look in found:
            if all(look is not taken for taken in assigned.values()):
                self._start([(time_s, look)], Evidence())
        return self._drain()

    def open_faces(self) -> tuple[TrackedFace, ...]:
        """The face of each track whose `left` has not been handed out, in view or not."""
        leaving = (change.face for change in self._changes)
        return (*leaving, *(track.face() for track in self.tracks))

    def end_all(self, cause: Cause) -> list[Change]:
        for track in list(self.tracks):
            self._end(track, cause)
        return self._drain()

    def set_people(self, people: Sequence[Person], same_face: float, *, same_encoder: bool) -> None:
        """Take up another model. The next call reports the visits of people removed from it."""
        self._people, self._same_face = people, same_face
        rows = {person.name: row for row, person in enumerate(people)}
        for track in list(self.tracks):
            # Matches mean nothing outside their model.
            track.interrupted = track.interrupted or bool(track.doubts)
            track.evidence, track.doubts, track.looked_s = Evidence(), [], -math.inf
            track.look = replace(track.look, match=None)
            if not same_encoder:
                track.appearance = None
            if track.person:
                track.row = rows.get(track.person.name)
                if track.row is None:
                    self._end(track, "model")

    def _assign(
        self, looks: Mapping[Track, Look | None], found: Sequence[Look]
    ) -> dict[Track, Look]:
        """One look for each track and one track for each face, the most alike pairs first."""
        pairs = [(track, look) for track, look in looks.items() if look and track.in_view]
        pairs += [
            (track, look)
            for track in self.tracks
            for look in found
            if not track.in_view and self._may_return_as(track, look)
        ]
        pairs.sort(key=lambda pair: (-(pair[0].likeness(pair[1]) or 0), _widths_apart(*pair)))
        assigned: dict[Track, Look] = {}
        for track, look in pairs:
            if track in assigned:
                continue
            box = look.sighting.box
            if any(box.overlap(o.sighting.box) > SAME_FACE_OVERLAP for o in assigned.values()):
                track.in_view = False
            else:
                assigned[track] = look
        return assigned

    def _may_return_as(self, track: Track, look: Look) -> bool:
        return self._alike(track, look) or _widths_apart(track, look) < _REAPPEAR_WIDTHS

    def _alike(self, track: Track, look: Look) -> bool:
        return (track.likeness(look) or -1) >= self._same_face

    def _take(self, track: Track, time_s: float, look: Look) -> None:
        track.interrupted = track.interrupted or not track.in_view
        track.in_view, track.look, track.looked_s = True, look, time_s
        track.sighting = look.sighting
        if track.vouched_by(look, self._same_face):
            track.accept(time_s, look)
            self._decide(track, time_s)
            return
        track.doubts.append((time_s, look))
        if self._doubt_is_settled(track, time_s):
            # Unless it is the same face, someone else has taken the place, and the visit stands.
            self._split(track, track.doubts, corrected=self._alike(track, look))

    def _doubt_is_settled(self, track: Track, time_s: float) -> bool:
        usable_s = [seen_s for seen_s, look in track.doubts if look.match]
        if not usable_s:
            return time_s - track.seen_s > _LINGER_S
        since_s = track.seen_s if track.person else usable_s[0]
        return len(usable_s) >= _DOUBTING_LOOKS or time_s - since_s >= _DOUBT_S

    def _split(self, track: Track, looks: list[tuple[float, Look]], *, corrected: bool) -> None:
        corrected = corrected and track.person is not None
        self._end(track, "corrected" if corrected else "gone")
        # It may be the same person behind their hand, so they are slower to be called a stranger.
        evidence = Evidence(_AFTER_A_NAME_S) if track.person else Evidence()
        self._start(looks, evidence, track.number if corrected else None)

    def _decide(self, track: Track, time_s: float) -> None:
        if track.row is not None:
            if track.evidence.refutes(track.row):
                corrected = not track.evidence.bore_out(track.row)
                self._split(track, [(time_s, track.look)], corrected=corrected)
        elif track.look.match and (row := track.evidence.named_row()) is not None:
            track.state, track.row, track.person = "known", row, self._people[row]
            self._changes.append(Change("identified", track.face()))
        elif track.state == "unsure" and track.evidence.matches_nobody():
            track.state = "stranger"
            self._changes.append(Change("stranger", track.face()))

    def _start(
        self, looks: list[tuple[float, Look]], evidence: Evidence, replaces: int | None = None
    ) -> None:
        """Open a track on the last of these looks. The earlier count if they show that face."""
        time_s, last = looks[-1]
        probe = Track(0, time_s, last, Evidence())
        alike = [seen for seen in looks[:-1] if self._alike(probe, seen[1])]
        (first_s, first), *rest = [*alike, (time_s, last)]
        track = Track(next(self._numbers), first_s, first, evidence)
        track.look, track.sighting, track.looked_s = last, last.sighting, time_s
        for seen_s, look in rest:
            track.accept(seen_s, look)
        self.tracks.append(track)
        self._changes.append(Change("arrived", track.face(), replaces))
        self._decide(track, time_s)

    def _end(self, track: Track, cause: Cause) -> None:
        self.tracks.remove(track)
        left = Change("left", track.face(ended=True), cause=cause)
        self._changes.append(replace(left, duration_s=round(track.seen_s - track.since_s, 3)))

    def _drain(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes


def _widths_apart(track: Track, look: Look) -> float:
    was, now = track.sighting.box, look.sighting.box
    return math.dist(was.centre, now.centre) / max(was.width, now.width)
