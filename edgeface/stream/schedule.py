"""When a followed face is worth another look. Tuned on talking-head and crowd clips."""

from edgeface.stream.follower import Step
from edgeface.stream.track import Track

# From one frame to the next a talking face stayed above 0.96, and another person below 0.91.
JUMP_LIKENESS = 0.92
# Below this likeness to its last look, what is being followed may not be the face at all.
ASTRAY_LIKENESS = 0.5
# Below this likeness to its last look, a face has changed enough to be measured again.
_NAMED_CHANGE_LIKENESS = 0.88
_DRIFTING_CHANGE_LIKENESS = 0.98
_UNNAMED_CHANGE_LIKENESS = 0.75

# Seconds between looks.
_EAGER_S = 0.03
_CHANGED_NAMED_S = 0.15
_WEIGHING_S = 0.25
_SETTLED_S = 1.0
# A face that this many looks have not decided is unlikely to be decided by the next.
_PATIENCE_LOOKS = 12


def look_is_due(track: Track, step: Step, time_s: float, same_face: float) -> bool:
    return time_s - track.looked_s >= _wait_s(track, step, same_face)


def _wait_s(track: Track, step: Step, same_face: float) -> float:
    if track.row is not None:
        if track.doubts:
            return 0 if track.look.match else _CHANGED_NAMED_S
        if track.interrupted:
            return 0
        if track.look.match and track.look.match.support[track.row] < 0:
            return _WEIGHING_S
        # A look halfway to being someone else's may have caught a slow change in its middle.
        drifting = (track.constancy or 1) < (1 + same_face) / 2
        limit = _DRIFTING_CHANGE_LIKENESS if drifting else _NAMED_CHANGE_LIKENESS
        return _CHANGED_NAMED_S if step.like_last_look < limit else _SETTLED_S
    patient = track.evidence.looks < _PATIENCE_LOOKS
    if track.doubts:
        return _EAGER_S
    if track.look.match and track.evidence.promising:
        return _EAGER_S if patient else _CHANGED_NAMED_S
    if track.interrupted or step.like_last_look < _UNNAMED_CHANGE_LIKENESS:
        return _WEIGHING_S
    weighing = track.look.match and patient and track.state == "unsure"
    return _WEIGHING_S if weighing else _SETTLED_S
