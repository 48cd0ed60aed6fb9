"""The file of visits that a clip should show: who, and roughly when."""

import datetime
import json
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from edgeface.errors import EdgefaceError
from edgeface.files import write_private
from edgeface.toml_file import read_toml

VERSION = 1
_KEYS = "version, tolerance and [[visit]], and a visit has name or state, from and to"


def _seconds(given: object) -> object:
    """Seconds from a number, or from a position as a video player shows it."""
    if isinstance(given, bool):
        raise ValueError("must be seconds, such as 12.5")
    if isinstance(given, str | datetime.time):
        if not re.fullmatch(r"(\d+:){0,2}\d+(\.\d+)?", text := str(given).strip()):
            raise ValueError('must be seconds, such as 12.5, or a position such as "1:05"')
        return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))
    return given


def _name(given: object) -> object:
    if not isinstance(given, str):
        return given
    # Editors put in no-break spaces, which would fail a test between names that look the same.
    if name := unicodedata.normalize("NFC", given).replace("\N{NBSP}", " ").strip():
        return name
    raise ValueError("is empty")


_Seconds = Annotated[float, BeforeValidator(_seconds), Field(ge=0, allow_inf_nan=False)]


class ListedVisit(BaseModel, frozen=True, extra="forbid"):
    """A time that is left out may be any."""

    name: Annotated[str, BeforeValidator(_name)] | None = None
    state: Literal["stranger", "unsure"] | None = None
    start_s: _Seconds | None = Field(default=None, alias="from")
    end_s: _Seconds | None = Field(default=None, alias="to")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.name is None) == (self.state is None):
            raise ValueError('needs either a name, or state = "stranger" or "unsure"')
        if self.end_s is not None and self.end_s < (self.start_s or 0):
            raise ValueError("ends before it begins")
        return self


class Expectations(BaseModel, frozen=True, extra="forbid"):
    # Required, so that an empty or unrelated file cannot pass as "nobody comes".
    version: int = Field(ge=1, strict=True)
    tolerance: _Seconds = 1.0
    visit: tuple[ListedVisit, ...] = ()


def read_expectations(path: Path) -> Expectations:
    try:
        return Expectations.model_validate(read_toml(path, VERSION))
    except ValidationError as error:
        fault = error.errors()[0]
        where = " ".join(str(p + 1) if isinstance(p, int) else p for p in fault["loc"])
        trouble = {
            "extra_forbidden": f"is unknown: the file has {_KEYS}",
            "missing": f"is missing: start the file with version = {VERSION}",
            "tuple_type": "needs double brackets: [[visit]]",
        }.get(fault["type"], re.sub("^(Value error,|Input|String) ", "", fault["msg"]))
        raise EdgefaceError(f"{path}: `{where}` {trouble}") from None


def earlier_tolerance_s(path: Path) -> float:
    """The tolerance to keep when writing here. Raises if another kind of file would be lost."""
    if path.is_file() and path.stat().st_size:
        try:
            return read_expectations(path).tolerance
        except EdgefaceError as error:
            raise EdgefaceError(
                f"not replacing {path}: mend or delete it first ({error})"
            ) from None
    return Expectations(version=VERSION).tolerance


def write_expectations(path: Path, visits: Iterable[ListedVisit], tolerance_s: float) -> None:
    lines = [
        "# Who the clip shows, and nobody else. Times are seconds, give or take the tolerance.",
        f"version = {VERSION}",
        f"tolerance = {tolerance_s}",
    ]
    for visit in visits:
        fields = visit.model_dump(by_alias=True, exclude_none=True)
        # JSON spells text and numbers as TOML does.
        lines += ["", "[[visit]]"]
        lines += [
            f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items()
        ]
    write_private(path, "\n".join([*lines, ""]).encode())
