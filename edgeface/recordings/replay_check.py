"""Comparing the visits of a replay with the expected ones."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from edgeface.events.types import Event, Left
from edgeface.files import AnyPath
from edgeface.model.model import Model
from edgeface.recordings.expectations import Expectations, ListedVisit, read_expectations
from edgeface.recordings.replay import replay


def check_replay(
    clip: AnyPath,
    model: Model | AnyPath | None,
    expect: AnyPath,
    *,
    camera: str | None = None,
    config: AnyPath | None = None,
) -> None:
    """Raise AssertionError, listing the differences, unless the clip shows the expected visits."""
    __tracebackhide__ = True  # Has pytest point at the caller's line.
    expected = read_expectations(Path(expect))
    seen = visits_of(replay(clip, model, camera=camera, config=config))
    if lines := differences(expected, seen):
        raise AssertionError("\n  ".join([f"{clip} does not match {expect}:", *lines]))


def visits_of(events: Iterable[Event]) -> list[ListedVisit]:
    """In order of arrival. A name that was later corrected counts, since it was announced."""
    visits = [
        ListedVisit.model_validate(
            {
                "name": event.face.name,
                "state": None if event.face.name else event.face.state,
                "from": round(event.face.since, 2),
                "to": round(event.face.since + event.duration, 2),
            }
        )
        for event in events
        if isinstance(event, Left)
    ]
    return sorted(visits, key=lambda visit: visit.start_s or 0)


def worth_listing(seen: Sequence[ListedVisit], tolerance_s: float) -> list[ListedVisit]:
    return [visit for visit in _joined(seen, tolerance_s) if not _glimpse(visit, tolerance_s)]


def differences(expected: Expectations, seen: Sequence[ListedVisit]) -> list[str]:
    """A sentence for each difference. None means that the check has passed."""
    tolerance_s = expected.tolerance
    # A gap of about the tolerance may be joined on one side only, so they are also compared apart.
    return _compare(expected.visit, seen, tolerance_s) and _compare(
        _joined(expected.visit, tolerance_s), _joined(seen, tolerance_s), tolerance_s
    )


def _compare(
    wanted: Sequence[ListedVisit], seen: Sequence[ListedVisit], tolerance_s: float
) -> list[str]:
    fits = [
        [index for index, visit in enumerate(seen) if _fits(want, visit, tolerance_s)]
        for want in wanted
    ]
    taker: dict[int, int] = {}
    missing = [want for row, want in enumerate(wanted) if not _pair(row, fits, taker, set())]
    extra = [visit for index, visit in enumerate(seen) if index not in taker]
    lines = []
    for want in missing:
        overlapping = [visit for visit in extra if _overlap(want, visit)]
        nearest = sorted(extra, key=lambda visit: _off_s(want, visit))
        same = [visit for visit in nearest if _who(visit) == _who(want)]
        line = f"Expected {_who(want)}{_when(want)}, but "
        if instead := next(
            iter([v for v in same if v in overlapping] or overlapping or same), None
        ):
            extra.remove(instead)
            line += f"saw {_who(instead)}{_when(instead)}"
            if instead in same:
                line += (
                    f": {_off_s(want, instead):.1f} s off, and the tolerance is {tolerance_s:g} s"
                )
        else:
            line += "there was no such visit"
        lines.append(f"{line}.")
    unlisted = [visit for visit in extra if not _glimpse(visit, tolerance_s)]
    return lines + [f"Saw {_who(v)}{_when(v)}, which the file does not list." for v in unlisted]


def _pair(row: int, fits: list[list[int]], taker: dict[int, int], tried: set[int]) -> bool:
    """Find this expectation a visit, moving others aside to visits that suit them as well."""
    for index in sorted(fits[row], key=taker.__contains__):
        if index not in tried:
            tried.add(index)
            if index not in taker or _pair(taker[index], fits, taker, tried):
                taker[index] = row
                return True
    return False


def _joined(visits: Sequence[ListedVisit], tolerance_s: float) -> list[ListedVisit]:
    """One person's visits with only a moment between them are one: a test should not mind."""
    joined: list[ListedVisit] = []
    latest: dict[str, int] = {}
    for visit in sorted(visits, key=lambda visit: visit.start_s or 0):
        if visit.name and visit.start_s is not None and visit.end_s is not None:
            index = latest.get(visit.name)
            if (
                index is not None
                and visit.start_s - (end_s := joined[index].end_s or 0) <= tolerance_s
            ):
                joined[index] = joined[index].model_copy(update={"end_s": max(end_s, visit.end_s)})
                continue
            latest[visit.name] = len(joined)
        joined.append(visit)
    return joined


def _glimpse(visit: ListedVisit, tolerance_s: float) -> bool:
    """A face that was there too briefly to be judged says nothing about anybody."""
    return visit.state == "unsure" and (visit.end_s or 0) - (visit.start_s or 0) <= tolerance_s


def _fits(want: ListedVisit, seen: ListedVisit, tolerance_s: float) -> bool:
    same = (want.name, want.state) == (seen.name, seen.state)
    return same and _off_s(want, seen) <= tolerance_s + 1e-9


def _off_s(want: ListedVisit, seen: ListedVisit) -> float:
    ends = (want.start_s, seen.start_s), (want.end_s, seen.end_s)
    return max((abs(a - b) for a, b in ends if a is not None and b is not None), default=0)


def _overlap(want: ListedVisit, seen: ListedVisit) -> bool:
    ends_before = want.end_s is not None and want.end_s <= (seen.start_s or 0)
    return not ends_before and (want.start_s or 0) < (seen.end_s or 0)


def _who(visit: ListedVisit) -> str:
    unnamed = "a stranger" if visit.state == "stranger" else "a face that stayed unsure"
    return f'"{visit.name}"' if visit.name else unnamed


def _when(visit: ListedVisit) -> str:
    ends = ("from", visit.start_s), ("to", visit.end_s)
    return "".join(f" {word} {time_s:.1f} s" for word, time_s in ends if time_s is not None)
