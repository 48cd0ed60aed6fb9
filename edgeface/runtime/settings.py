"""The settings file: a device and its cameras, in TOML."""

import difflib
import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Strict,
    StrictBool,
    ValidationError,
    ValidationInfo,
)
from pydantic_core import ErrorDetails

from edgeface.errors import EdgefaceError
from edgeface.events.keys import warn_if_shared
from edgeface.events.types import Label
from edgeface.files import AnyPath
from edgeface.media.framing import MAX_ASPECT, Framing
from edgeface.rectangles import REGION_RULE, Region, is_region
from edgeface.toml_file import BACKSLASH_HINT, read_toml

VERSION = 1
# In a URL: after the user's name, or under a name of its own in the path or the query.
_PASSWORD = re.compile(r"://[^:]*:.+@|(pass|pwd|token|key|secret|auth)\w*=", re.IGNORECASE)
# The most that a webcam's width or height may be, in pixels: it is the limit of any frame.
_LONGEST_SIDE_PX = 8192


def _region(given: object) -> object:
    if not is_region(given):
        raise ValueError(REGION_RULE)
    return given


def _regions(given: object) -> object:
    # One rectangle needs no list around it.
    regions = [given] if is_region(given) else given
    if not isinstance(regions, list | tuple) or not all(map(is_region, regions)):
        raise ValueError(f"is a list of rectangles, and each {REGION_RULE}")
    return regions


def _rotate(given: object) -> object:
    if not isinstance(given, int) or isinstance(given, bool) or given not in range(-270, 361, 90):
        raise ValueError("must be 0, 90, 180 or 270 degrees clockwise, without quotes")
    return given % 360


def _aspect(given: object) -> object:
    if not isinstance(given, int | float) or not 1 / MAX_ASPECT <= given <= MAX_ASPECT:
        raise ValueError(
            "must be one pixel's width over its height, such as 2 for a picture that is squeezed "
            f"to half its width, up to {MAX_ASPECT} either way: `edgeface doctor` measures it"
        )
    return given


def _size(given: object) -> object:
    sides = given if isinstance(given, list | tuple) else ()
    if len(sides) != 2 or not all(type(px) is int and 0 < px <= _LONGEST_SIDE_PX for px in sides):
        raise ValueError(
            f"must be [width, height] in pixels, such as [1920, 1080], up to {_LONGEST_SIDE_PX}"
        )
    return given


def _text(given: object) -> str:
    if type(given) not in (str, int) or not str(given).strip():
        raise ValueError("must be text in quotes")
    # TOML reads the \t and the \n of "C:\temp\new.mp4" as a tab and a new line.
    if re.search(r"[\x00-\x1f]", str(given).strip(" ")):
        raise ValueError(f"holds a control character: {BACKSLASH_HINT}")
    return str(given).strip()


def _stream(text: str, info: ValidationInfo) -> str:
    return text if "://" in text else str(_beside_file(Path(text), info))


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    try:
        return Path(info.context or ".") / path.expanduser()
    except RuntimeError:
        raise ValueError("starts with ~ and no known user's name: give the whole path") from None


_Text = Annotated[str, BeforeValidator(_text)]
_Seconds = Annotated[float, Field(gt=0, strict=True)]
_Path = Annotated[Path, BeforeValidator(_text), AfterValidator(_beside_file)]


# Some commands read the settings twice.
_warn_once_if_shared = cache(warn_if_shared)


class _Table(BaseModel):
    # A source may hold a password, so no error quotes a value.
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class CameraSettings(_Table):
    source: _Text | None = Field(default=None, repr=False)
    substream: Annotated[_Text, AfterValidator(_stream)] | None = Field(default=None, repr=False)
    region: Annotated[Region, BeforeValidator(_region)] | None = None
    size: Annotated[tuple[int, int], BeforeValidator(_size)] | None = None
    ignore: Annotated[tuple[Region, ...], BeforeValidator(_regions)] = ()
    rotate: Annotated[int, BeforeValidator(_rotate)] = 0
    aspect: Annotated[float, BeforeValidator(_aspect), Strict()] = 1
    linger_s: _Seconds | None = None

    @property
    def framing(self) -> Framing:
        return Framing(self.region, self.ignore, self.rotate, self.aspect)

    @property
    def pipeline_options(self) -> dict[str, Any]:
        return self.model_dump(exclude={"source", "substream", "size"}, exclude_none=True)


class Settings(_Table):
    version: int = Field(default=VERSION, ge=1, strict=True)
    device: Label | None = None
    model: _Path | None = None
    provider: _Text = "cpu"
    bind: _Text | None = None
    keys: _Path | None = None
    insecure: StrictBool = False
    preview: StrictBool = False
    snapshots: StrictBool = False
    linger_s: _Seconds | None = None
    cameras: dict[Label, CameraSettings] = {}

    def camera(self, name: str) -> CameraSettings:
        """A camera's own settings, with the device's where it has none."""
        own = self.cameras.get(name, CameraSettings())
        return own.model_copy(update={"linger_s": own.linger_s or self.linger_s})


def load_settings(path: AnyPath) -> Settings:
    """`model` and `keys` come back resolved against the file's folder; sources stay as typed."""
    path = Path(path)
    tables = read_toml(path, VERSION)
    try:
        settings = Settings.model_validate(tables, context=path.parent)
    except ValidationError as error:
        raise EdgefaceError(f"{path}: {'; '.join(map(_explain, error.errors()))}") from None
    sources = (each or "" for c in settings.cameras.values() for each in (c.source, c.substream))
    if any("://" in source and _PASSWORD.search(source) for source in sources):
        _warn_once_if_shared(path)
    return settings


def _explain(fault: ErrorDetails) -> str:
    parts = [str(part) for part in fault["loc"] if part != "[key]"]
    key = repr(".".join(parts))
    if fault["type"] == "extra_forbidden":
        known = list((CameraSettings if len(parts) > 1 else Settings).model_fields)
        if len(parts) > 1 and parts[-1] in Settings.model_fields:
            return f"{key} is not a camera's setting: move it above the first [cameras.NAME]"
        if close := difflib.get_close_matches(parts[-1].lower(), known, n=1):
            return f"unknown setting {key}: did you mean {close[0]!r}?"
        return f"unknown setting {key}: choose from {', '.join(known)}"
    if fault["type"] == "string_pattern_mismatch":
        return f"{key}: a name may hold only letters, digits, _ and -"
    if fault["type"] in ("dict_type", "model_type"):
        return f"{key} must be a table: start each camera with a line such as [cameras.door]"
    return f"{key} {re.sub('^(Value error,|Input) ', '', fault['msg'])}"
