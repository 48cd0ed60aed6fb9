"""One visit: where its face is, whether that is still the same face, and who it is."""

from dataclasses import dataclass

from edgeface.arrays import Floats, unit
from edgeface.events.types import Reason, State, TrackedFace
from edgeface.model.metadata import Person
from edgeface.model.verdict import Match
from edgeface.tracking.identity_vote import IdentityVote
from edgeface.vision.landmarks import FaceLandmarks

# A track's appearance is a moving average of its embeddings, at this rate for a good view.
_APPEARANCE_RATE = 0.3
# A view of less weight than this is too poor to show, on its own, that the face is another's.
_TELLING_WEIGHT = 0.5


@dataclass(frozen=True, slots=True)
class Observation:
    """A face measured in one frame: matched, or else unusable for a reason."""

    landmarks: FaceLandmarks
    match: Match | None
    flaw: Reason | None = None

    def likeness(self, embedding: Floats | None) -> float | None:
        """The cosine with another embedding, if there are both."""
        if self.match is None or embedding is None:
            return None
        return float(self.match.embedding @ embedding)


# Consecutive observations of one face, each with its time.
Run = list[tuple[float, Observation]]


class Track:
    def __init__(
        self, number: int, time_s: float, observation: Observation, vote: IdentityVote
    ) -> None:
        self.number = number
        self.since_s = self.seen_s = self.observed_s = time_s
        self.observation = observation
        # The last observation's landmarks, moved to where the face is now.
        self.landmarks = observation.landmarks
        # Where it was when it was last known to be this person's.
        self._confirmed = observation.landmarks
        self.in_view = True
        # The pixels jumped, vanished or met another face, so this may be someone else now.
        self.interrupted = False
        # Observations in a row that did not seem to be of this person. They count for nobody yet.
        self.doubts: Run = []
        self.appearance: Floats | None = None
        # How like that appearance the last accepted observation was.
        self.constancy: float | None = None
        self.vote = vote
        self.state: State = "unsure"
        self.person: Person | None = None
        self.row: int | None = None
        self.score: float | None = None
        self.accept(time_s, observation)

    @property
    def shown(self) -> bool:
        """A name is held back from the moment that the face under it is in question."""
        return self.in_view and not (self.person and (self.doubts or self.interrupted))

    def stay(self, time_s: float) -> None:
        """Note that the face is in view, and that nothing puts it in question."""
        self.seen_s, self._confirmed = time_s, self.landmarks

    def lose_to_resizing(self, across: float, down: float) -> None:
        self.in_view = False
        self.landmarks = self._confirmed = self.landmarks.scaled(across, down)

    def likeness(self, observation: Observation) -> float | None:
        return observation.likeness(self.appearance)

    def is_same_person(self, observation: Observation, same_face: float) -> bool:
        """Whether this observation can be taken as being of the same person as the earlier ones."""
        match, likeness = observation.match, self.likeness(observation)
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

    def accept(self, time_s: float, observation: Observation) -> None:
        self.interrupted, self.doubts = False, []
        self.stay(time_s)
        if (match := observation.match) is None:
            return
        self.constancy = self.likeness(observation)
        self.vote.add(time_s, match)
        if self.row in (None, match.best):
            self.score = self.vote.score
        # Only matches of the same name may move it, or a slow fade would carry the name along.
        if self.appearance is None:
            self.appearance = match.embedding
        elif self.row is None or (match.state == "known" and match.best == self.row):
            step = _APPEARANCE_RATE * match.weight * match.embedding
            self.appearance = unit(self.appearance + step)

    def face(self, *, ended: bool = False) -> TrackedFace:
        landmarks = self.landmarks if self.shown else self._confirmed
        return TrackedFace(
            track=self.number,
            since=self.since_s,
            state=self.state,
            person=self.person and self.person.id,
            name=self.person and self.person.name,
            score=None if self.score is None else round(self.score, 4),
            reason=self._reason(ended) if self.state == "unsure" else None,
            box=landmarks.box.rounded(),
            eyes=landmarks.eyes(),
        )

    def _reason(self, ended: bool) -> Reason:
        latest = self.vote.latest
        if self.observation.flaw and not (ended and latest):
            return self.observation.flaw
        if len(latest) == latest.maxlen:
            return next((match.reason for match in reversed(latest) if match.reason), "pending")
        return "pending"
