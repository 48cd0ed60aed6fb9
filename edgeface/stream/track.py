"""One visit: where its face is, whether that is still the same face, and who it is."""

from dataclasses import dataclass

import numpy as np

from edgeface.events.types import Reason, State, TrackedFace
from edgeface.model.metadata import Person
from edgeface.model.thresholds import Match
from edgeface.stream.evidence import Evidence
from edgeface.vision.sighting import Floats, Sighting

# Each look that vouches for a track moves its appearance by this share of the look's weight.
_APPEARANCE_RATE = 0.3
# A view of less weight than this is too poor to show, on its own, that the face is another's.
_TELLING_WEIGHT = 0.5


@dataclass(frozen=True, slots=True)
class Look:
    """A face measured in one frame: matched, or else unusable for a reason."""

    sighting: Sighting
    match: Match | None
    flaw: Reason | None = None


class Track:
    def __init__(self, number: int, time_s: float, look: Look, evidence: Evidence) -> None:
        self.number = number
        self.since_s = self.seen_s = self.looked_s = time_s
        self.look = look
        # The last look's sighting, moved to where the face is now.
        self.sighting = look.sighting
        # Where it was when it was last known to be this person's.
        self._vouched = look.sighting
        self.in_view = True
        # The pixels jumped, vanished or met another face, so this may be someone else now.
        self.interrupted = False
        # Looks in a row that did not seem to be of this person. They count for nobody yet.
        self.doubts: list[tuple[float, Look]] = []
        self.appearance: Floats | None = None
        # How like that appearance the last accepted look was.
        self.constancy: float | None = None
        self.evidence = evidence
        self.state: State = "unsure"
        self.person: Person | None = None
        self.row: int | None = None
        self.score: float | None = None
        self.accept(time_s, look)

    @property
    def shown(self) -> bool:
        """A name is held back from the moment that the face under it is in question."""
        return self.in_view and not (self.person and (self.doubts or self.interrupted))

    def stay(self, time_s: float) -> None:
        """Note that the face is in view, and that nothing puts it in question."""
        self.seen_s, self._vouched = time_s, self.sighting

    def lose_to_resizing(self, across: float, down: float) -> None:
        self.in_view = False
        self.sighting = self._vouched = self.sighting.scaled(across, down)

    def likeness(self, look: Look) -> float | None:
        if look.match is None or self.appearance is None:
            return None
        return float(look.match.embedding @ self.appearance)

    def vouched_by(self, look: Look, same_face: float) -> bool:
        """Whether this look can be taken as being of the same person as the earlier ones."""
        match, likeness = look.match, self.likeness(look)
        in_question = self.interrupted or bool(self.doubts)
        if match is None:
            return not (self.person and in_question)
        alike = likeness is None or likeness >= same_face
        if self.row is None:
            return alike or (match.weight < _TELLING_WEIGHT and match.state != "known")
        if match.state == "known":
            return match.best == self.row
        if in_question:
            return alike and bool(match.support[self.row] >= 0)
        return alike or match.weight < _TELLING_WEIGHT

    def accept(self, time_s: float, look: Look) -> None:
        self.interrupted, self.doubts = False, []
        self.stay(time_s)
        if (match := look.match) is None:
            return
        self.constancy = self.likeness(look)
        self.evidence.add(time_s, match)
        if self.row in (None, match.best):
            self.score = self.evidence.score
        # Only looks that bear out a name may move it, or a slow fade would carry the name along.
        if self.appearance is None:
            self.appearance = match.embedding
        elif self.row is None or (match.state == "known" and match.best == self.row):
            moved = self.appearance + _APPEARANCE_RATE * match.weight * match.embedding
            self.appearance = moved / np.linalg.norm(moved)

    def face(self, *, ended: bool = False) -> TrackedFace:
        sighting = self.sighting if self.shown else self._vouched
        return TrackedFace(
            track=self.number,
            since=self.since_s,
            state=self.state,
            person=self.person and self.person.id,
            name=self.person and self.person.name,
            score=None if self.score is None else round(self.score, 4),
            reason=self._reason(ended) if self.state == "unsure" else None,
            box=sighting.box.rounded(),
            eyes=sighting.eyes(),
        )

    def _reason(self, ended: bool) -> Reason:
        latest = self.evidence.latest
        if self.look.flaw and not (ended and latest):
            return self.look.flaw
        if len(latest) == latest.maxlen:
            return next((match.reason for match in reversed(latest) if match.reason), "pending")
        return "pending"
