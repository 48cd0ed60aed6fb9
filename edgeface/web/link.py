"""The secret link that opens a page with no password, and the private file that keeps it."""

import html
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.files import write_private

# The secret is part of the path, so any of the page's URLs can be put after the link. A cookie
# would not do: a browser sends it to every port of this machine, and so to other users' servers.
LINK_PATH = re.compile(r"/link/([^/]*)")
_SAVED_LINK = re.compile(r'href="(https?://[^"]+/link/([0-9a-f]{32})/)"')
# Opening this file hands the link to a browser without putting it on a command line.
_REDIRECT = """\
<!doctype html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={link}">
<title>edgeface</title>
<a href="{link}">Open the dashboard</a>
"""


def link_file(history: Path) -> Path:
    return history.with_name(f"{history.name}-link.html")


def link_secret(history: Path) -> str:
    """The same at each start, so that an open page outlives a restart."""
    saved = _saved(history)
    return saved[2] if saved else secrets.token_hex(16)


def save_link(history: Path, link: str | None) -> None:
    """None withdraws the link."""
    file, saved = link_file(history), _saved(history)
    try:
        # Replacing the file would keep its owner, who may be someone else.
        if link is None or not saved:
            file.unlink(missing_ok=True)
    except OSError as error:
        raise EdgefaceError(f"cannot replace {file} ({error.strerror}): delete it") from None
    # An unchanged link is not written again, so the page still starts on a full disk.
    if link and not (saved and html.unescape(saved[1]) == link):
        write_private(file, _REDIRECT.format(link=html.escape(link)).encode())


def saved_link(history: Path) -> str:
    if saved := _saved(history):
        return html.unescape(saved[1])
    raise EdgefaceError(
        f"there is no link in {link_file(history)}: start the dashboard, and run this as its "
        "user with the same --history. A page that has a password needs no link"
    )


def _saved(history: Path) -> re.Match[str] | None:
    """A file that another user could have read or written holds no secret."""
    file = link_file(history)
    with suppress(OSError, UnicodeError):
        status = file.stat()
        is_shared = os.name == "posix" and status.st_mode & 0o077
        if status.st_uid == history.stat().st_uid and not is_shared:
            return _SAVED_LINK.search(file.read_text("utf-8"))
    return None
