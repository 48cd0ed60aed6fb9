"""Reading the TOML files that people type."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from edgeface.errors import EdgefaceError

BACKSLASH_HINT = r"put text with backslashes in single quotes, as in 'C:\clips\door.mp4'"
# Room for 50,000 expected visits, and small enough that a wrong file is refused at once.
_MAX_MEGABYTES = 4


def read_toml(path: Path, newest_version: int) -> dict[str, Any]:
    """No error quotes the file's content, which may hold a password."""
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_MEGABYTES * 10**6)
            if file.read(1):
                raise EdgefaceError(
                    f"{path} is over {_MAX_MEGABYTES} MB, the limit for a TOML file: check the path"
                )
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
    except ValueError:
        raise EdgefaceError(f"{path} holds a number of thousands of digits: correct it") from None
    except RecursionError:
        raise EdgefaceError(f"{path} has brackets nested too deeply: correct them") from None
    version = tables.get("version")
    if isinstance(version, int) and version > newest_version:
        # Python refuses to print a number of thousands of digits.
        shown = f"version {version}" if version < 10**9 else "an unknown version"
        raise EdgefaceError(
            f"{path} is of {shown}, and this edgeface reads up to version "
            f"{newest_version}: upgrade edgeface"
        )
    return tables
