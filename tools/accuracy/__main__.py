"""python -m tools.accuracy [--check | --record]: prints the table of docs/accuracy.md."""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial

from tools.accuracy.product import ENCODERS, measure
from tools.accuracy.record import Figures, Results, read_record, shortfalls, table_row, write_record
from tools.accuracy.rivals import RIVALS
from tools.support.data import DATA, Row, read_protocol

PROTOCOLS = ["office", "rooms", "wild", "harsh", "portraits", "masks", "profiles"]


def main() -> int:
    systems: dict[str, Callable[[Sequence[Row]], Figures]]
    systems = {name: partial(measure, encoder=name) for name in ENCODERS} | RIVALS
    parser = argparse.ArgumentParser(prog="python -m tools.accuracy", description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail below the recorded figures")
    parser.add_argument("--record", action="store_true", help="record these figures")
    parser.add_argument("--only", nargs="+", choices=systems, help="measure just these")
    options = parser.parse_args()
    if not DATA.is_dir():
        parser.error(f"there is no research data at {DATA}: point EDGEFACE_DATA at it")

    print(f"| | {' | '.join(PROTOCOLS)} |\n{'|---' * (len(PROTOCOLS) + 1)}|")
    results: Results = {}
    for system in options.only or (ENCODERS if options.check else systems):
        results[system] = {name: systems[system](read_protocol(name)) for name in PROTOCOLS}
        print(table_row(system, results[system]), flush=True)
        if options.record:
            write_record(read_record() | {system: results[system]})
    for system, own in results.items():
        print(f"Faces found with {system}: {', '.join(f'{each.found:g}' for each in own.values())}")
    if not options.check:
        return 0
    faults = shortfalls(results, read_record())
    print("\n".join(faults) or "Accuracy is as recorded.", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
