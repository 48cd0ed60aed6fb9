"""A Runner on a thread of its own, and the events that it sends."""

import queue
import threading
import time
from contextlib import contextmanager

from edgeface.runtime.runner import Runner

DEADLINE_S = 60


class Log:
    def __init__(self):
        self.events, self._unread = [], queue.Queue()

    def send(self, event):
        self.events.append(event)
        self._unread.put(event)

    def next(self, kind, camera=None, where=lambda event: True):
        deadline = time.monotonic() + DEADLINE_S
        while True:
            event = self._unread.get(timeout=max(0, deadline - time.monotonic()))
            if event.type == kind and camera in (None, event.camera) and where(event):
                return event

    def of(self, kind, camera=None):
        return [e for e in self.events if e.type == kind and camera in (None, e.camera)]


@contextmanager
def running(model, sources, sinks=(), **options):
    """Every run is also checked for what must always hold."""
    log = Log()
    log.runner = Runner(model, sources, [log, *sinks], **options)
    thread = threading.Thread(target=log.runner.run)
    thread.start()
    try:
        yield log
    finally:
        log.runner.stop()
        thread.join(DEADLINE_S)
    assert not thread.is_alive()
    for camera in sources:
        arrived, left = (
            {e.face.track for e in log.of(kind, camera)} for kind in ("arrived", "left")
        )
        assert arrived == left
        last = [event for event in log.events if event.camera == camera][-1]
        assert (last.type, last.online, last.faces) == ("status", False, ())
        for kind, count in last.seqs.items():
            assert [event.seq for event in log.of(kind, camera)] == list(range(1, count + 1))
    assert len({event.boot for event in log.events}) == 1
