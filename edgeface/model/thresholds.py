"""From one view's scores to a verdict on that view."""

import math
from dataclasses import dataclass

from pydantic import BaseModel

from edgeface.events.types import Reason, State
from edgeface.vision.quality import Quality
from edgeface.vision.sighting import Floats


@dataclass(frozen=True, slots=True)
class Match:
    state: State
    reason: Reason | None
    # The gallery row with the top score, and that score. None when nobody is enrolled.
    best: int | None
    score: float | None
    # For each gallery row: at 1 or more this view names that person, below 0 it rules them out.
    support: Floats
    # How much this view counts beside others, from 0 (unusable) to 1.
    weight: float
    embedding: Floats


class Thresholds(BaseModel, frozen=True):
    # The score that names a good view in a gallery of one, and its rise for ten times the people.
    name: float
    per_decade: float
    # How far below that a score must lie to rule a person out.
    doubt: float
    # Two embeddings taken moments apart with a lower cosine than this show different people.
    same_face: float

    def flaw(self, quality: Quality) -> Reason | None:
        """What makes a view unusable, if anything."""
        if quality.face_px < 36:
            return "small"
        if quality.contrast < 2:
            return "dark"
        return "turned" if quality.turn_deg > 50 else None

    def judge(self, embedding: Floats, scores: Floats, quality: Quality) -> Match:
        bar = self.name + self.per_decade * math.log10(max(len(scores), 1))
        support = (scores - bar) / self.doubt + 1
        best = int(scores.argmax()) if len(scores) else None
        score = None if best is None else float(scores[best])
        if flaw := self.flaw(quality):
            return Match("unsure", flaw, best, score, support, 0, embedding)
        if best is None or support[best] < 0:
            return Match("stranger", None, best, score, support, 1, embedding)
        if support[best] < 1:
            return Match("unsure", "ambiguous", best, score, support, 1, embedding)
        return Match("known", None, best, score, support, 1, embedding)
