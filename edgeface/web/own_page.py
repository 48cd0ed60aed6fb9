"""A device's own page, in the device's process."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from edgeface.events import Publisher
from edgeface.events.keyring import add_subscriber

# Seconds for the last events of a run to reach the page, before that stops too.
_LAST_EVENTS_S = 0.2

# Serves the page of the devices at these addresses, with these keys, and gives its URL.
Serve = Callable[[list[str], list[Path]], AbstractContextManager[str]]


@contextmanager
def own_page(serve: Serve) -> Iterator[tuple[str, Publisher]]:
    """Gives the page's URL, and the socket for the run to send it events and pictures on.

    That socket's keys are private to this run, so a page opens no new way to the pictures.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="edgeface-")))
        add_subscriber(own_key := folder / "run.key", "page")
        publisher = stack.enter_context(Publisher("tcp://127.0.0.1:*", keys=own_key))
        url = stack.enter_context(serve([publisher.address], [folder / "run-page.key"]))
        stack.callback(time.sleep, _LAST_EVENTS_S)
        yield url, publisher
