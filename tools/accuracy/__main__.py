"""python -m tools.accuracy [--check]: prints the tables of docs/accuracy.md."""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial

from edgeface.encoders.built_in import BUILT_IN_COMPENSATIONS
from tools.accuracy.product import ENCODERS, Figures, measure, yale_rank_one
from tools.accuracy.record import PAGE, Table, read_record, shortfalls
from tools.accuracy.rivals import measure_lbph, measure_peer
from tools.support.data import DATA, Row, read_protocol

PROTOCOLS = ["office", "rooms", "wild", "harsh"]


def _print_row(label: str, cells: list[str]) -> None:
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def _print_head(label: str, columns: list[str]) -> None:
    _print_row(label, columns)
    print("|---" * (len(columns) + 1) + "|")


def protocol_table(systems: dict[str, Callable[[Sequence[Row]], Figures]]) -> Table:
    _print_head("Named / misnamed, %", PROTOCOLS)
    table, found = {}, {}
    for label, system in systems.items():
        figures = [system(read_protocol(name)) for name in PROTOCOLS]
        table[label] = [f"{each.named:.1f} / {each.misnamed:.2f}" for each in figures]
        _print_row(label, table[label])
        finder = "YuNet" if label == "peer" else "edgeface"
        found[f"faces found by {finder}"] = [f"{each.found:.1f}" for each in figures]
    for label, cells in found.items():
        _print_row(label, cells)
    return table | found


def main() -> int:
    systems: dict[str, Callable[[Sequence[Row]], Figures]]
    systems = {name: partial(measure, encoder=name) for name in ENCODERS}
    systems |= {"peer": measure_peer, "LBPH": measure_lbph}
    parser = argparse.ArgumentParser(prog="python -m tools.accuracy", description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail below the recorded figures")
    parser.add_argument("--only", nargs="+", choices=systems, help="measure just these")
    options = parser.parse_args()
    if not DATA.is_dir():
        parser.error(f"there is no research data at {DATA}: point EDGEFACE_DATA at it")

    chosen = options.only or (ENCODERS if options.check else systems)
    protocols = protocol_table({name: systems[name] for name in chosen})
    print()
    _print_head("Yale B, %", list(BUILT_IN_COMPENSATIONS))
    yale = {"rank-1": [f"{yale_rank_one(each):.1f}" for each in BUILT_IN_COMPENSATIONS]}
    _print_row("rank-1", yale["rank-1"])
    if not options.check:
        return 0
    recorded = read_record(PAGE.read_text(encoding="utf-8"))
    faults = shortfalls(protocols, recorded, PROTOCOLS)
    faults += shortfalls(yale, recorded, list(BUILT_IN_COMPENSATIONS))
    print("\n".join(faults) or "Accuracy is as recorded.", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
