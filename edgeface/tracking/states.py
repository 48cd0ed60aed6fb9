"""Where a track stands with its face. docs/architecture.md draws these."""

from enum import Enum, auto


class TrackState(Enum):
    # In view, and known to be the same face.
    FOLLOWED = auto()
    # In view, but it may be someone else now. Its name, if it has one, is withheld.
    QUESTIONED = auto()
    # Out of view, and kept for a moment in case it returns.
    LOST = auto()


class Signal(Enum):
    # The pixels jumped, or a match did not seem to be of this person.
    DOUBTED = auto()
    CONFIRMED = auto()
    MISSED = auto()
    FOUND = auto()


_TRANSITIONS = {
    (TrackState.FOLLOWED, Signal.DOUBTED): TrackState.QUESTIONED,
    (TrackState.FOLLOWED, Signal.MISSED): TrackState.LOST,
    (TrackState.QUESTIONED, Signal.CONFIRMED): TrackState.FOLLOWED,
    (TrackState.QUESTIONED, Signal.MISSED): TrackState.LOST,
    (TrackState.LOST, Signal.FOUND): TrackState.QUESTIONED,
}


def after(state: TrackState, signal: Signal) -> TrackState:
    return _TRANSITIONS.get((state, signal), state)
