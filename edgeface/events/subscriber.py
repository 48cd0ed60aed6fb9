"""Follows any number of devices."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import zmq

from edgeface.address import DEFAULT_ADDRESS, endpoint
from edgeface.errors import WrongCallError
from edgeface.events.images import IMAGE_ROOT, ImageKind, image_topic
from edgeface.events.keys import SubscriberKey, read_key, warn_if_shared
from edgeface.events.link import Link, Message

# Five statuses missed in a row: more than a busy Wi-Fi network delays them.
SILENCE_S = 5.0
# Seconds between checks of the connections, and so how late a `silent` notice may be.
CHECK_S = 0.25
# Looking up a dead host's name blocks one of libzmq's threads, so devices share as few as may be.
MOST_IO_THREADS = 16

KeyFiles = str | Path | Sequence[str | Path] | None


class Subscriber:
    """Typed events from devices, with notices of gaps, restarts and silence among them.

    `keys` is one subscriber key file for all addresses, or one for each in their order.
    Devices may start later, stop and come back. A subscriber belongs to one thread.
    """

    def __init__(
        self,
        addresses: str | Sequence[str] = DEFAULT_ADDRESS,
        *,
        keys: KeyFiles = None,
        silence_s: float = SILENCE_S,
    ) -> None:
        given = [addresses] if isinstance(addresses, str) else addresses or [DEFAULT_ADDRESS]
        key_of = dict(zip(map(_dialable, given), _read_keys(keys, len(given)), strict=True))
        self.addresses = tuple(key_of)
        self._silence_s = silence_s
        self._check_at = 0.0
        self._waiting: deque[tuple[str, Message]] = deque()
        self._image_topics: set[tuple[str, str]] = set()
        threads = min(len(key_of), MOST_IO_THREADS)
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context(threads)
        self._poller = zmq.Poller()
        self._links: dict[zmq.Socket[bytes], Link] = {}
        try:
            for index, (address, key) in enumerate(key_of.items()):
                link = Link(self._context, address, key, index % threads)
                self._links[link.socket] = link
                self._poller.register(link.socket, zmq.POLLIN)
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[Message]:
        while True:
            if message := self.receive(CHECK_S):
                yield message

    def receive(self, timeout_s: float) -> Message | None:
        """The next message, or None if there is none within the time."""
        received = self.receive_from(timeout_s)
        return received[1] if received else None

    def receive_from(self, timeout_s: float) -> tuple[str, Message] | None:
        """The next message and the address that it is from."""
        deadline = time.monotonic() + timeout_s
        while not self._waiting:
            wait_s = min(CHECK_S, max(0, deadline - time.monotonic()))
            for socket, _ in self._poller.poll(round(wait_s * 1000)):
                link = self._links[socket]
                self._waiting.extend((link.address, message) for message in link.read())
            if time.monotonic() >= self._check_at:
                self._check_at = time.monotonic() + CHECK_S
                for link in self._links.values():
                    if notice := link.check(self._silence_s):
                        self._waiting.append((link.address, notice))
            if not wait_s:
                break
        return self._waiting.popleft() if self._waiting else None

    def want_images(
        self,
        kind: ImageKind,
        camera: str | None = None,
        *,
        address: str | None = None,
        wanted: bool = True,
    ) -> None:
        """Ask for pictures, or stop asking: from one camera or all, at one address or all."""
        topic = image_topic(kind, camera) if camera else f"{IMAGE_ROOT}{kind}/"
        for link in self._links.values():
            if address and endpoint(address) != link.address:
                continue
            # ZeroMQ counts subscriptions, so asking twice would need two goodbyes.
            if wanted and (link.address, topic) not in self._image_topics:
                self._image_topics.add((link.address, topic))
                link.socket.subscribe(topic)
            elif not wanted and (link.address, topic) in self._image_topics:
                self._image_topics.remove((link.address, topic))
                link.socket.unsubscribe(topic)

    def close(self) -> None:
        while self._links:
            self._links.popitem()[1].close()
        self._context.term()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _dialable(address: str) -> str:
    full = endpoint(address)
    if "*" in full:
        raise WrongCallError(f"{address} is for binding: give the device's own name and port")
    return full


def _read_keys(keys: KeyFiles, addresses: int) -> Sequence[SubscriberKey | None]:
    paths = [Path(keys)] if isinstance(keys, str | Path) else [Path(path) for path in keys or ()]
    if not paths:
        return [None] * addresses
    if len(paths) not in (1, addresses):
        raise WrongCallError(
            f"{len(paths)} key files do not fit {addresses} address(es): give --keys once for "
            "all of them, or once for each in their order"
        )
    read = [read_key(path, SubscriberKey) for path in paths]
    for path in set(paths):
        warn_if_shared(path)
    return read * (addresses // len(read))
