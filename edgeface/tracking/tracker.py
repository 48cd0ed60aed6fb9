"""Turning observations into visits. It sees boxes and matches, never pixels or a clock."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from edgeface.events.types import Cause, TrackedFace
from edgeface.model.metadata import Person
from edgeface.tracking.identity_vote import IdentityVote
from edgeface.tracking.track import Observation, Run, Track
from edgeface.vision.landmarks import SAME_FACE_OVERLAP

# A track outlives its face by this long, to bridge a hand, a passer-by or a turn of the head.
_LINGER_S = 1.0
# A lost face may reappear this many of its widths away, or anywhere when it looks the same.
_REAPPEAR_WIDTHS = 1.0
# Doubt splits a track after this long, or sooner after this many usable observations.
_DOUBT_S = 0.22
_DOUBTING_OBSERVATIONS = 3
# Seconds of observations before the face that takes over from a named one can be a stranger.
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
        self,
        time_s: float,
        observations: Mapping[Track, Observation | None],
        found: Sequence[Observation],
    ) -> list[Change]:
        """Take a frame's observations of tracks (None: the face has gone) and of new faces."""
        for track in self.tracks:
            if track.in_view and observations.get(track, True) is None:
                track.in_view = False
        assigned = self._assign(observations, found)
        for track in list(self.tracks):
            if track in assigned:
                self._take(track, time_s, assigned[track])
            elif track.in_view and not (track.doubts or track.interrupted):
                track.stay(time_s)
            elif not track.in_view and time_s - track.seen_s > _LINGER_S:
                self._end(track, "gone")
        for seen in found:
            if all(seen is not taken for taken in assigned.values()):
                self._start([(time_s, seen)], IdentityVote())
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
        rows = {person.id: row for row, person in enumerate(people)}
        for track in list(self.tracks):
            # Matches mean nothing outside their model.
            track.interrupted = track.interrupted or bool(track.doubts)
            track.vote, track.doubts, track.observed_s = IdentityVote(), [], -math.inf
            track.observation = replace(track.observation, match=None)
            if not same_encoder:
                track.appearance = None
            if track.person:
                track.row = rows.get(track.person.id)
                if track.row is None:
                    self._end(track, "model")

    def _assign(
        self, observations: Mapping[Track, Observation | None], found: Sequence[Observation]
    ) -> dict[Track, Observation]:
        """Pair tracks with observations, one to one, the most alike first."""
        pairs = [(track, seen) for track, seen in observations.items() if seen and track.in_view]
        pairs += [
            (track, seen)
            for track in self.tracks
            for seen in found
            if not track.in_view and self._may_return_as(track, seen)
        ]
        pairs.sort(key=lambda pair: (-(pair[0].likeness(pair[1]) or 0), _widths_apart(*pair)))
        assigned: dict[Track, Observation] = {}
        for track, seen in pairs:
            if track in assigned:
                continue
            box = seen.landmarks.box
            if any(box.overlap(o.landmarks.box) > SAME_FACE_OVERLAP for o in assigned.values()):
                track.in_view = False
            else:
                assigned[track] = seen
        return assigned

    def _may_return_as(self, track: Track, seen: Observation) -> bool:
        return self._alike(track, seen) or _widths_apart(track, seen) < _REAPPEAR_WIDTHS

    def _alike(self, track: Track, seen: Observation) -> bool:
        return (track.likeness(seen) or -1) >= self._same_face

    def _take(self, track: Track, time_s: float, seen: Observation) -> None:
        track.interrupted = track.interrupted or not track.in_view
        track.in_view, track.observation, track.observed_s = True, seen, time_s
        track.landmarks = seen.landmarks
        if track.is_same_person(seen, self._same_face):
            track.accept(time_s, seen)
            self._decide(track, time_s)
            return
        track.doubts.append((time_s, seen))
        if self._doubt_is_settled(track, time_s):
            # Unless it is the same face, someone else has taken the place, and the visit stands.
            self._split(track, track.doubts, corrected=self._alike(track, seen))

    def _doubt_is_settled(self, track: Track, time_s: float) -> bool:
        usable_s = [seen_s for seen_s, seen in track.doubts if seen.match]
        if not usable_s:
            return time_s - track.seen_s > _LINGER_S
        since_s = track.seen_s if track.person else usable_s[0]
        return len(usable_s) >= _DOUBTING_OBSERVATIONS or time_s - since_s >= _DOUBT_S

    def _split(self, track: Track, run: Run, *, corrected: bool) -> None:
        corrected = corrected and track.person is not None
        self._end(track, "corrected" if corrected else "gone")
        # It may be the same person behind their hand, so they are slower to be called a stranger.
        vote = IdentityVote(_AFTER_A_NAME_S) if track.person else IdentityVote()
        self._start(run, vote, track.number if corrected else None)

    def _decide(self, track: Track, time_s: float) -> None:
        if track.row is not None:
            if track.vote.refutes(track.row):
                corrected = not track.vote.confirmed(track.row)
                self._split(track, [(time_s, track.observation)], corrected=corrected)
        elif track.observation.match and (row := track.vote.named_row()) is not None:
            track.state, track.row, track.person = "known", row, self._people[row]
            self._changes.append(Change("identified", track.face()))
        elif track.state == "unsure" and track.vote.matches_nobody():
            track.state = "stranger"
            self._changes.append(Change("stranger", track.face()))

    def _start(self, run: Run, vote: IdentityVote, replaces: int | None = None) -> None:
        """Open a track on the last of the run. The earlier ones count if they show that face."""
        time_s, last = run[-1]
        embedding = last.match.embedding if last.match else None
        alike = [o for o in run[:-1] if (o[1].likeness(embedding) or -1) >= self._same_face]
        (first_s, first), *rest = [*alike, (time_s, last)]
        track = Track(next(self._numbers), first_s, first, vote)
        track.observation, track.landmarks, track.observed_s = last, last.landmarks, time_s
        for seen_s, seen in rest:
            track.accept(seen_s, seen)
        self.tracks.append(track)
        self._changes.append(Change("arrived", track.face(), replaces))
        self._decide(track, time_s)

    def _end(self, track: Track, cause: Cause) -> None:
        self.tracks.remove(track)
        duration_s = round(track.seen_s - track.since_s, 3)
        self._changes.append(Change("left", track.face(ended=True), None, cause, duration_s))

    def _drain(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes


def _widths_apart(track: Track, seen: Observation) -> float:
    was, now = track.landmarks.box, seen.landmarks.box
    return math.dist(was.centre, now.centre) / max(was.width, now.width)
