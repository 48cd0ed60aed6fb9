"""A device's own page, in the device's process."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from edgeface.events import Publisher
from edgeface.events.keyring import add_subscriber
from edgeface.history.database import create_history, default_history_path
from edgeface.web.server import serve_dashboard
from edgeface.web.teaching.extension import teaching

# Seconds for the last events of a run to reach the page, before that stops too.
_LAST_EVENTS_S = 0.2


@contextmanager
def own_page(
    model: Path,
    history: Path | None,
    host: str,
    port: int,
    password: str | None,
    certificate: Path | None,
    certificate_key: Path | None,
) -> Iterator[tuple[str, Publisher]]:
    """Gives the page's URL, and the socket for the run to send it events and pictures on.

    That socket's keys are as private as the history, so a page opens no new way to the pictures.
    """
    history = history or default_history_path()
    own_key, pages_key = (history.with_name(f"{history.name}{end}.key") for end in ("", "-page"))
    if not (own_key.exists() and pages_key.exists()):
        create_history(history)
        own_key.unlink(missing_ok=True)
        pages_key.unlink(missing_ok=True)
        add_subscriber(own_key, "page")
    with ExitStack() as stack:
        publisher = stack.enter_context(Publisher("tcp://127.0.0.1:*", keys=own_key))
        page = serve_dashboard(
            [publisher.address],
            keys=pages_key,
            history=history,
            host=host,
            port=port,
            password=password,
            certificate=certificate,
            certificate_key=certificate_key,
            extend=partial(teaching, model),
        )
        url = stack.enter_context(page)
        stack.callback(time.sleep, _LAST_EVENTS_S)
        yield url, publisher
