"""A cable to a server on loopback that can be cut, or can go silent."""

import secrets
import select
import socket
import threading
from contextlib import suppress
from typing import Self

_LOOK_S = 0.1


def free_port() -> int:
    """One below the range that the system hands out, so that it stays free while it is unused."""
    while True:
        port = 12_000 + secrets.randbelow(20_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Relay:
    """It starts out cut, until `restore` or `with`."""

    def __init__(self, target_port: int) -> None:
        self._target = ("127.0.0.1", target_port)
        self.port = free_port()
        self._listener: socket.socket | None = None
        self._stalled = False
        self._stalls = 0

    def restore(self) -> None:
        """New connections work. Those that were stalled stay silent, as after a power cut."""
        self._stalled = False
        if self._listener is None:
            self._listener = socket.create_server(("127.0.0.1", self.port))
            threading.Thread(target=self._accept, args=(self._listener,), daemon=True).start()

    def stall(self) -> None:
        """Connections stay open, and new ones are accepted, but nothing passes."""
        self._stalled = True
        self._stalls += 1

    def kill(self) -> None:
        """Connections are closed, and new ones refused."""
        listener, self._listener = self._listener, None
        if listener:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            listener.close()

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                client = listener.accept()[0]
                threading.Thread(target=self._carry, args=(client, listener), daemon=True).start()

    def _carry(self, client: socket.socket, listener: socket.socket) -> None:
        stalls = None if self._stalled else self._stalls
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self._listener is listener:
                ends = [client, server] if stalls == self._stalls else [client]
                for end in select.select(ends, [], [], _LOOK_S)[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    if stalls == self._stalls:
                        (server if end is client else client).sendall(data)

    def __enter__(self) -> Self:
        self.restore()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
