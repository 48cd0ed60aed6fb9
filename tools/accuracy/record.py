"""The recorded figures, which are the tables of docs/accuracy.md, and what falls short of them."""

import re
from collections.abc import Mapping
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "accuracy.md"
MOST_MISNAMED = 1.0
# Another processor rounds MediaPipe's sums differently, which moves a borderline face or two.
SLACK = 2.0

# For each row of a table, the cells after its label.
Table = Mapping[str, list[str]]


def read_record(page: str) -> Table:
    rows = re.findall(r"^\| ([^|]+) \|(.+)\|$", page, re.MULTILINE)
    return {label: [cell.strip() for cell in cells.split("|")] for label, cells in rows}


def shortfalls(measured: Table, recorded: Table, columns: list[str]) -> list[str]:
    """A cell is a rate that must not fall, then perhaps a slash and the rate of wrong names."""
    found = []
    for label, cells in measured.items():
        if len(recorded.get(label, [])) != len(cells):
            found.append(f"{label} is not recorded in {PAGE.name}")
            continue
        for column, cell, record in zip(columns, cells, recorded[label], strict=True):
            (rate, *misnamed), least = map(float, cell.split("/")), float(record.split("/")[0])
            if rate < least - (SLACK if misnamed else SLACK / 4):
                found.append(f"{label}, {column}: {rate} is below the recorded {least}")
            if misnamed and misnamed[0] > MOST_MISNAMED:
                found.append(f"{label}, {column}: {misnamed[0]}% misnamed is over the limit")
    return found
