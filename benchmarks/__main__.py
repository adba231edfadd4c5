"""Print our time, each peer's, the ratio and the error for the chosen rows."""

import argparse
import importlib
import pkgutil
import sys
from collections import defaultdict

from threadpoolctl import threadpool_info

from benchmarks import jobs, race


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help="rows of docs/performance.md (default: all)")
    parser.add_argument("--only", default="", help="run only races whose name holds this text")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    rows = defaultdict(list)
    for module in pkgutil.iter_modules(jobs.__path__):
        for row, races in importlib.import_module(f"{jobs.__name__}.{module.name}").ROWS.items():
            rows[str(row)].append(races)
    known = sorted(rows, key=lambda row: row.rjust(2, "0") if row.isdigit() else row)
    if unknown := [row for row in options.rows if row not in rows]:
        parser.error(f"no row {unknown[0]}; choose from {', '.join(known)}")

    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    print(f"BLAS: {blas['internal_api']} {blas.get('architecture')}, {blas['num_threads']} threads")
    outcomes = []
    for row in options.rows or known:
        print(f"\nRow {row}")
        for races in rows[row]:
            chosen = (one for one in races() if options.only in one.name)
            outcomes += [race.run(one, options.repeats) for one in chosen]
    return 0 if all(outcomes) else 1


sys.exit(main())
