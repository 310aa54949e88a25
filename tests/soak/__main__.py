"""Make many calls under faults, and check each outcome against the site's ledger."""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from soak.lane import run

# The face, whether WebMCP is native, and the share of the calls.
LANES = [("python", True, 0.4), ("python", False, 0.4), ("stdio", True, 0.12), ("http", False, 0.08)]


def show(title, counts):
    print(f"{title}: {sum(counts.values()):,}")
    for name, count in sorted(counts.items()):
        print(f"  {count:7,}  {name}")


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000, help="at least 100 (default: 20000)")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.calls < 100:
        parser.error("--calls must be at least 100")
    began, outcomes, faults, violations = time.monotonic(), Counter(), Counter(), []
    with ProcessPoolExecutor(len(LANES)) as pool:
        runs = [
            pool.submit(run, face, native, round(share * options.calls), options.seed)
            for face, native, share in LANES
        ]
        for (face, native, _), lane in zip(LANES, runs, strict=True):
            name = f"{face}, {'native' if native else 'polyfilled'}"
            counts, inflicted, effects, growth, found = lane.result()
            print(f"{name}: {counts.total():,} calls, {effects:,} effects, {growth}", flush=True)
            outcomes, faults = outcomes + counts, faults + inflicted
            violations += [f"{name}: {each}" for each in found]
    show("Calls", outcomes)
    show("Faults", faults)
    print(f"Violations: {len(violations)} (seed {options.seed}, {time.monotonic() - began:.0f} s)")
    for violation in violations[:40]:
        print(f"  {violation[:400]}")
    return bool(violations)


if __name__ == "__main__":
    sys.exit(main())
