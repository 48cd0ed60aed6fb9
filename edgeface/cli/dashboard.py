"""edgeface dashboard"""

import contextlib
import signal
import sys
import time
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from edgeface.cli.options import Addresses, Certificate, CertificateKey, SubscriberKeys
from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.text import counted, did_you_mean

PASSWORD_VARIABLE = "EDGEFACE_DASHBOARD_PASSWORD"

# These are also for `run --dashboard`.
Host = Annotated[
    str,
    Option("--host", metavar="IP", help="The page's address. Beyond loopback, needs a password."),
]
Port = Annotated[
    int,
    Option("--port", metavar="PORT", min=0, max=65535, help="The page's port. 0 takes a free one."),
]
PasswordFile = Annotated[
    Path | None, Option(metavar="FILE", help=f"The page's password, or ${PASSWORD_VARIABLE}.")
]
History = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Visits are kept here. [default: ~/.local/share/edgeface/history.sqlite]",
    ),
]


def dashboard(
    addresses: Addresses = None,
    keys: SubscriberKeys = None,
    model: Annotated[
        Path | None,
        Option("--model", "-m", metavar="MODEL", help="Let the page change this model."),
    ] = None,
    api_key_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also serve CompreFace's recognition API, with this key."),
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8080,
    password_file: PasswordFile = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name that the page is reached by.")
    ] = None,
    cert: Certificate = None,
    cert_key: CertificateKey = None,
    history: History = None,
    retention_days: Annotated[
        int | None,
        Option(metavar="DAYS", min=0, max=36_500, help="0 keeps all. [default: as before, or 30]"),
    ] = None,
    erase: Annotated[
        str | None, Option(metavar="NAME", help="Erase this person from the history, and exit.")
    ] = None,
    link: Annotated[
        bool, Option("--link", help="Print the secret link of a page with no password, and exit.")
    ] = False,
) -> None:
    """Serve a web page of who is present and past visits. With -m, teach the model from it."""
    from edgeface.history.database import default_history_path
    from edgeface.history.erasure import erase_person, names_in
    from edgeface.password import read_password
    from edgeface.web.link import saved_link

    history = history or default_history_path()
    if erase is not None:
        if addresses:
            raise WrongCallError("--erase takes no address: put a name with spaces in quotes")
        if not (erased := erase_person(history, erase)):
            close = history.exists() and did_you_mean(erase, names_in(history))
            remedy = close or "check it and --history, and run this as the dashboard's user"
            raise EdgefaceError(f"{history} holds no visit of {erase!r}: {remedy}")
        print(f"Erased {counted(erased, 'visit')} of {erase!r} from {history}.")
        return
    if link:
        print(saved_link(history))
        return

    from edgeface.web.server import serve_dashboard

    extend = None
    if model:
        from edgeface.web.teaching.extension import teaching

        api_key = read_password(api_key_file, "") if api_key_file else None
        extend = partial(teaching, model, api_key=api_key)
    elif api_key_file:
        raise WrongCallError("--api-key-file serves a model's people: give -m MODEL too")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        serve_dashboard(
            addresses or (),
            history=history,
            keys=keys,
            host=host,
            port=port,
            password=read_password(password_file, PASSWORD_VARIABLE),
            allowed_hosts=allow_host or (),
            certificate=cert,
            certificate_key=cert_key,
            retention_days=retention_days,
            extend=extend,
        ) as url,
    ):
        print(url, flush=True)
        print(f"Visits are kept in {history}. Ctrl-C stops.", file=sys.stderr)
        # On Windows, Ctrl-C interrupts a sleep but not a wait for a lock or an event.
        while True:
            time.sleep(1)
