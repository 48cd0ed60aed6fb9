"""Waiting on real sockets and processes, with deadlines."""

import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

# A shell makes its background jobs ignore Ctrl-C, and our children would inherit that.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

ANY_PORT = "tcp://127.0.0.1:*"
PATIENCE_S = 40
EDGEFACE = (sys.executable, "-m", "edgeface")


def until(condition, patience_s=PATIENCE_S):
    """The first true value that the condition gives."""
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return value


def receive_until(subscriber, is_last):
    """Every message up to and including the first that passes the test."""
    messages, deadline = [], time.monotonic() + PATIENCE_S
    while not (messages and is_last(messages[-1])):
        assert time.monotonic() < deadline, f"it never came, after {messages[-5:]}"
        if message := subscriber.receive(0.05):
            messages.append(message)
    return messages


def next_of(subscriber, kind):
    return receive_until(subscriber, lambda message: message.type == kind)[-1]


@contextmanager
def dead_address():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{holder.getsockname()[1]}"


@contextmanager
def running(*command, **options):
    """A process with `line()`, its next line of output, and `errors`, its standard error so far."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*map(str, command)], **pipes, **options) as process:
        lines, process.errors = queue.Queue(), []
        process.line = lambda: lines.get(timeout=PATIENCE_S).rstrip("\n")
        readers = [
            threading.Thread(target=lambda: [*map(lines.put, process.stdout)]),
            threading.Thread(target=lambda: [*map(process.errors.append, process.stderr)]),
        ]
        for reader in readers:
            reader.start()
        try:
            yield process
        finally:
            process.kill()
            for reader in readers:
                reader.join()
