"""Camera URLs as people type them, with passwords that no URL parser would accept."""

import re
from urllib.parse import quote, unquote_to_bytes

from edgeface.errors import WrongCallError

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "tcp")
# An address before any @, which must then belong to the path. No user name looks like this.
_HOST_FIRST = re.compile(r"([^:/@]+|(localhost|[\d.]+|\[[^\]]+\]|[^:/@]+\.[^:/@]+):\d+)/")
_BARE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


def readings(typed: str) -> list[str]:
    """The URLs that this may mean, the likeliest first: `%41` in a password has two readings.

    No message quotes any part of a URL, since some cameras take their password in the path.
    """
    scheme, _, rest = typed.strip().partition("://")
    scheme = scheme.lower()
    if scheme not in SCHEMES or not rest:
        raise WrongCallError(
            f"a camera's URL must start with one of {', '.join(SCHEMES)}, then :// and its "
            "address. A name before it holds only letters, digits, _ and -, as in door=rtsp://..."
        )
    login, at, place = rest.rpartition("@")
    if not at or _HOST_FIRST.match(rest):
        return [f"{scheme}://{rest}"]
    logins = [login.encode()]
    if not _BARE_PERCENT.search(login):
        logins.insert(0, unquote_to_bytes(login))
    return [f"{scheme}://{quote(each, safe=':')}@{place}" for each in dict.fromkeys(logins)]


def host_of(reading: str) -> str:
    """The host of one of the `readings`, in the case in which it was typed."""
    address = re.split("[/?#]", reading.partition("://")[2])[0].rpartition("@")[2]
    return re.sub(r":\d*$", "", address).strip("[]")
