"""The four figures, their recorded values, and what falls short of those."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from tools.support.data import Row

RECORD = Path(__file__).with_name("recorded.json")
# Percent. No change may pass these on any protocol.
MOST_MISNAMED, MOST_FALSE_ALARMS = 1.0, 5.0
# Points. Another processor rounds MediaPipe's sums differently, which moves a face or two.
SLACK = 2.0


class Verdict(NamedTuple):
    name: str | None
    stranger: bool


class Figures(NamedTuple):
    """Percentages, as docs/accuracy.md defines them. Found is of probes and strangers."""

    named: float
    misnamed: float
    false_alarms: float
    caught: float
    found: float

    @classmethod
    def of(cls, rows: Sequence[Row], verdicts: Sequence[Verdict | None]) -> Self:
        """None stands for an image in which no face was found."""
        judged = [(row, verdict) for row, verdict in zip(rows, verdicts, strict=True) if verdict]
        probes = sum(row.role == "probe" for row in rows)
        alerts = [row.role for row, verdict in judged if verdict.stranger]
        shares = (
            sum(verdict.name == row.person for row, verdict in judged) / probes,
            sum(verdict.name not in (None, row.person) for row, verdict in judged) / len(rows),
            alerts.count("probe") / probes,
            alerts.count("stranger") / (len(rows) - probes),
            len(judged) / len(rows),
        )
        return cls(*(round(100 * share, 1) for share in shares))


# By system, then by protocol.
Results = dict[str, dict[str, Figures]]


def read_record() -> Results:
    stored = json.loads(RECORD.read_text())
    return {
        system: {name: Figures(*each) for name, each in own.items()}
        for system, own in stored.items()
    }


def write_record(results: Results) -> None:
    lines = (f" {json.dumps(system)}: {json.dumps(own)}" for system, own in results.items())
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def table_row(system: str, by_protocol: Mapping[str, Figures]) -> str:
    cells = (" / ".join(f"{figure:g}" for figure in each[:4]) for each in by_protocol.values())
    return f"| {system} | {' | '.join(cells)} |"


def shortfalls(measured: Results, recorded: Results) -> list[str]:
    found = []
    for system, by_protocol in measured.items():
        for protocol, now in by_protocol.items():
            if (then := recorded.get(system, {}).get(protocol)) is None:
                found.append(f"{system}, {protocol}: not recorded")
                continue
            faults = {
                f"named fell from {then.named} to {now.named}": now.named < then.named - SLACK,
                f"caught fell from {then.caught} to {now.caught}": now.caught
                < then.caught - 2 * SLACK,
                f"found fell from {then.found} to {now.found}": now.found < then.found - SLACK,
                f"{now.misnamed}% misnamed": now.misnamed > MOST_MISNAMED,
                f"{now.false_alarms}% false alarms": now.false_alarms > MOST_FALSE_ALARMS,
            }
            found += [f"{system}, {protocol}: {text}" for text, is_so in faults.items() if is_so]
    return found
