"""Ends connections whose other side has lost its power or its network."""

import zmq

# Idle seconds before the first probe, seconds between probes, and probes: ten seconds in all,
# less than a small board needs to reboot.
IDLE_S, INTERVAL_S, PROBES = 4, 2, 3


def keep_alive(socket: zmq.Socket[bytes]) -> None:
    """ZeroMQ's own heartbeats queue behind unread messages, so they would end a slow reader too."""
    socket.set(zmq.TCP_KEEPALIVE, 1)
    socket.set(zmq.TCP_KEEPALIVE_IDLE, IDLE_S)
    socket.set(zmq.TCP_KEEPALIVE_INTVL, INTERVAL_S)
    socket.set(zmq.TCP_KEEPALIVE_CNT, PROBES)
