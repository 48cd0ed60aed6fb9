"""Reading the TOML files that people type."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from edgeface.errors import EdgefaceError

BACKSLASH_HINT = r"put text with backslashes in single quotes, as in 'C:\clips\door.mp4'"


def read_toml(path: Path, newest_version: int) -> dict[str, Any]:
    """No error quotes the file's content, which may hold a password."""
    try:
        content = path.read_bytes()
        # Windows saves text with a byte order mark, and PowerShell in UTF-16.
        tables = tomllib.loads(content.decode(json.detect_encoding(content)))
    except OSError as error:
        raise EdgefaceError(f"cannot read {path} ({error.strerror}): check the path") from error
    except UnicodeDecodeError:
        raise EdgefaceError(f"{path} is not Unicode text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        escape = re.match("Unescaped|Invalid hex|Escaped", str(error))
        hint = BACKSLASH_HINT if escape else 'lines look like key = "text", in straight quotes'
        raise EdgefaceError(f"{path} is not valid TOML. {error}: {hint}") from None
    version = tables.get("version")
    if isinstance(version, int) and version > newest_version:
        raise EdgefaceError(
            f"{path} is of version {version}, and this edgeface reads up to version "
            f"{newest_version}: upgrade edgeface"
        )
    return tables
