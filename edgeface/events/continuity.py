"""Finds gaps and restarts in one device's events, from their numbers alone."""

from dataclasses import dataclass, field

from edgeface.events.notices import Gap, Restart
from edgeface.events.types import Event, Status


@dataclass(slots=True)
class _Count:
    boot: str
    last: dict[str, int] = field(default_factory=dict)
    # Whether a type missing from `last` is known to have had no event yet. What was sent before
    # a subscriber joined is no gap, and only a status tells how much that was.
    complete: bool = False


class Continuity:
    def __init__(self, types: frozenset[str]) -> None:
        self._types = types
        self._counts: dict[tuple[str, str], _Count] = {}

    def check(self, event: Event) -> list[Gap | Restart]:
        notices: list[Gap | Restart] = []
        key = event.device, event.camera
        count = self._counts.setdefault(key, _Count(event.boot))
        # A clip replayed twice keeps its boot, and only its numbers start again.
        if count.boot != event.boot or event.seq <= count.last.get(event.type, -1):
            notices.append(Restart(device=event.device, camera=event.camera))
            count = self._counts[key] = _Count(event.boot)
        sent_before = dict(event.seqs) if isinstance(event, Status) else {}
        sent_before[event.type] = event.seq - 1
        for kind, seq in sent_before.items():
            missed = seq - count.last.get(kind, 0 if count.complete else seq)
            if missed > 0 and kind in self._types:
                notices.append(Gap(device=key[0], camera=key[1], of=kind, missed=missed))
            count.last[kind] = max(seq, count.last.get(kind, seq))
        count.last[event.type] = event.seq
        count.complete |= isinstance(event, Status)
        return notices
