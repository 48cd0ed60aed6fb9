"""When to measure and match a track again. Tuned on talking-head and crowd clips."""

from edgeface.tracking.patch_tracker import Step
from edgeface.tracking.track import Track

# From one frame to the next a talking face stayed above 0.96, and another person below 0.91.
JUMP_LIKENESS = 0.92
# Below this correlation with the patch last observed, the tracker may have slipped off the face.
ASTRAY_LIKENESS = 0.5
# Below this likeness to its last observation, a face has changed enough to be measured again.
_NAMED_CHANGE_LIKENESS = 0.88
_DRIFTING_CHANGE_LIKENESS = 0.98
_UNNAMED_CHANGE_LIKENESS = 0.75

# Seconds between observations.
_EAGER_S = 0.03
_CHANGED_NAMED_S = 0.15
_WEIGHING_S = 0.25
_SETTLED_S = 1.0
# A face that this many observations have not decided is unlikely to be decided by the next.
_PATIENCE_VOTES = 12


def observation_is_due(track: Track, step: Step, time_s: float, same_face: float) -> bool:
    return time_s - track.observed_s >= _wait_s(track, step, same_face)


def _wait_s(track: Track, step: Step, same_face: float) -> float:
    if track.row is not None:
        if track.doubts:
            return 0 if track.observation.match else _CHANGED_NAMED_S
        if track.interrupted:
            return 0
        if track.observation.match and track.observation.match.support[track.row] < 0:
            return _WEIGHING_S
        # An embedding halfway to the limit of `same_face` may be the middle of a slow fade.
        drifting = (track.constancy or 1) < (1 + same_face) / 2
        limit = _DRIFTING_CHANGE_LIKENESS if drifting else _NAMED_CHANGE_LIKENESS
        return _CHANGED_NAMED_S if step.like_observed < limit else _SETTLED_S
    patient = track.vote.votes < _PATIENCE_VOTES
    if track.doubts:
        return _EAGER_S
    if track.observation.match and track.vote.promising:
        return _EAGER_S if patient else _CHANGED_NAMED_S
    if track.interrupted or step.like_observed < _UNNAMED_CHANGE_LIKENESS:
        return _WEIGHING_S
    weighing = track.observation.match and patient and track.state == "unsure"
    return _WEIGHING_S if weighing else _SETTLED_S
