"""What a soak's record shows."""

from collections import Counter
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from tools.soak.ordeal import HEALTHY, Record

# The longest that each thing may take, in seconds.
_LIMITS_S = {
    "killed": ("Camera killed, until `online: false`", 10),
    "stalled": ("Camera stalled, until `online: false`", 10),
    "restored": ("Camera restored, until `online: true`", 15),
    "swapped": ("Model replaced, until it is in use", 2),
    "stop": ("SIGTERM behind a stalled camera and subscribers, until exit", 2),
}
# Growth from the second quarter of the run to the last that still counts as level.
_LEVEL = {"memory_mb": ("Memory, MB", 5), "files": ("Open files", 2), "threads": ("Threads", 1)}


class Finding(NamedTuple):
    what: str
    measured: str
    passed: bool


def judge(record: Record) -> list[Finding]:
    findings = []
    for key, (what, limit_s) in _LIMITS_S.items():
        if waits := record.waits.get(key):
            measured = f"{len(waits)} times: median {median(waits):.1f} s, most {max(waits):.1f} s"
            measured = measured if len(waits) > 1 else f"{waits[0]:.1f} s"
            findings.append(Finding(what, measured, max(waits) <= limit_s))
    count = len(record.samples)
    quarters = [record.samples[count * part // 4 : count * (part + 1) // 4] for part in range(4)]
    for key, (what, slack) in _LEVEL.items():
        levels = [median(getattr(sample, key) for sample in quarter) for quarter in quarters]
        measured = ", ".join(f"{level:.0f}" for level in levels)
        findings.append(Finding(f"{what}, by quarter", measured, levels[3] - levels[1] <= slack))
    return [*findings, _visits(record), _sequence(record), *(_healthy(record, c) for c in HEALTHY)]


def _visits(record: Record) -> Finding:
    arrived, left = (
        Counter((e["camera"], e["face"]["track"]) for e in record.events if e["type"] == kind)
        for kind in ("arrived", "left")
    )
    measured = f"{arrived.total()} arrived, {(arrived & left).total()} with their `left`"
    return Finding("Visits", measured, arrived == left and set(left.values()) == {1})


def _sequence(record: Record) -> Finding:
    last = {event["camera"]: event for event in record.events}.values()
    sent, received = sum(sum(event.get("seqs", {}).values()) for event in last), len(record.events)
    clean = record.exit_status == 0 and "Traceback" not in record.log
    measured = f"{received:,} of {sent:,}; exit status {record.exit_status}"
    return Finding("Events at a sound subscriber", measured, sent == received and clean)


def _healthy(record: Record, camera: str) -> Finding:
    events = [event for event in record.events if event["camera"] == camera]
    *statuses, last = (event for event in events if event["type"] == "status")
    outages = sum(a["online"] and not b["online"] for a, b in pairwise(statuses))
    visits = last["seqs"].get("arrived", 0)
    times = [event["time"] for event in events if event["type"] == "faces"]
    gap_s = max(later - earlier for earlier, later in pairwise(times))
    measured = (
        f"visits {visits}, outages {outages}, dropped {last['dropped']} of "
        f"{last['frame'] + 1 + last['dropped']:,}, longest gap {gap_s:.2f} s"
    )
    return Finding(
        f"Healthy camera `{camera}`", measured, (visits, outages) == (1, 0) and gap_s < 1
    )
