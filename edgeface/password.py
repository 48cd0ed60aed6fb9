"""Passwords for a web page or a broker."""

import os
from pathlib import Path

from edgeface.errors import EdgefaceError


def read_password(file: Path | None, variable: str) -> str | None:
    """From a file or the environment, since anyone on the machine can read a command line."""
    if file is None:
        return os.environ.get(variable) or None
    try:
        password = file.read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise EdgefaceError(f"cannot read the password file {file}: {cause}") from None
    if not password or "\n" in password:
        raise EdgefaceError(f"{file} must hold the password alone, on one line")
    return password
