"""The real `edgeface run`, and a plain pyzmq subscriber to it."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any, Self

import zmq

from tools.support.rig.relay import free_port

Message = dict[str, Any]
# The options of a subscriber that never reads, and so soon holds the publisher up.
STALLED = {"rcvhwm": 1, "rcvbuf": 4096}


def subscribe(address: str, *topics: str, **options: object) -> "zmq.Socket[bytes]":
    """A plain pyzmq subscriber, to every event unless topics are given. The options are its own."""
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
    for option, value in {"linger": 0, "rcvhwm": 0, "rcvtimeo": 40_000, **options}.items():
        setattr(socket, option, value)
    for topic in topics or ["edgeface/"]:
        socket.subscribe(topic)
    socket.connect(address)
    return socket


class Device:
    """Each event in `events` also has `received`, the Unix time at which it was read."""

    def __init__(
        self, *arguments: object, env: Mapping[str, str] | None = None, stdout: int | None = None
    ) -> None:
        self.address = f"tcp://127.0.0.1:{free_port()}"
        self.events: list[Message] = []
        self._socket = subscribe(self.address)
        self._folder = tempfile.TemporaryDirectory()
        self._logs = [Path(self._folder.name, name) for name in ("stdout", "stderr")]
        command = [sys.executable, "-m", "edgeface", "run", "--bind", self.address]
        with self._logs[0].open("wb") as out, self._logs[1].open("wb") as err:
            sink: int | IO[bytes] = out if stdout is None else stdout
            self.started_s = time.time()
            self.process = subprocess.Popen(
                [*command, *map(str, arguments)], stdout=sink, stderr=err, env=env
            )

    @property
    def stdout(self) -> str:
        return self._logs[0].read_text()

    @property
    def stderr(self) -> str:
        return self._logs[1].read_text()

    def receive(self, timeout_s: float) -> Message | None:
        if not self._socket.poll(round(max(0, timeout_s) * 1000)):
            return None
        event: Message = json.loads(self._socket.recv_multipart()[1]) | {"received": time.time()}
        self.events.append(event)
        return event

    def listen(self, duration_s: float) -> None:
        deadline = time.monotonic() + duration_s
        while (left_s := deadline - time.monotonic()) > 0:
            self.receive(left_s)

    def wait_for(self, wanted: Callable[[Message], object], timeout_s: float = 60) -> Message:
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            event = self.receive(0.5)
            if event and wanted(event):
                return event
            if event is None and self.process.poll() is not None:
                break
        raise TimeoutError(f"no such event came. The device said: {self.stderr}")

    def finish(self, timeout_s: float = 60) -> int:
        """Wait for the exit, read the last events, and give the exit status."""
        status = self.process.wait(timeout_s)
        while self.receive(0.2):
            pass
        return status

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self._socket.close()
        self._folder.cleanup()
