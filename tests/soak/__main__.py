"""Run the status matrix, then make many calls under faults. The site's own record judges each outcome."""

import argparse
import asyncio
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from support import status_matrix

from soak.lane import run

# The face, whether WebMCP is native, and the share of the calls.
LANES = [("python", True, 0.4), ("python", False, 0.4), ("stdio", True, 0.12), ("http", False, 0.08)]
NEVER_OK = ("invalid", "pay_and_throw", "idle_until")
ENOUGH_OF_EACH = 10_000


def show(title, counts):
    print(f"{title}: {sum(counts.values()):,}")
    for name, count in sorted(counts.items()):
        print(f"  {count:7,}  {name}")


def matrix_passes():
    began, results = time.monotonic(), []
    for native in (True, False):
        results += asyncio.run(status_matrix.run(status_matrix.CELLS, native=native))
    false = [result for result in results if result.fault]
    successes = [result for result in results if result.succeeded]
    missed = [result for result in successes if result.status != "ok"]
    print(f"Matrix: {len(results)} cells ({time.monotonic() - began:.0f} s)")
    print(f"False statuses: {len(false)}")
    for result in false:
        print(f"  {result}")
    share = len(missed) / max(len(successes), 1)
    print(f"True successes that were not ok: {len(missed)} of {len(successes)} ({share:.1%})", flush=True)
    return not false and not missed


def calls_pass(calls, seed):
    began, outcomes, faults, violations = time.monotonic(), Counter(), Counter(), []
    successes = Counter()
    with ProcessPoolExecutor(len(LANES)) as pool:
        runs = [pool.submit(run, face, native, round(share * calls), seed) for face, native, share in LANES]
        for (face, native, _), lane in zip(LANES, runs, strict=True):
            name = f"{face}, {'native' if native else 'polyfilled'}"
            counts, succeeded, inflicted, effects, growth, found = lane.result()
            print(f"{name}: {counts.total():,} calls, {effects:,} effects, {growth}", flush=True)
            outcomes, faults = outcomes + counts, faults + inflicted
            successes.update(succeeded)
            violations += [f"{name}: {each}" for each in found]
    # A kind that always failed would break no other rule.
    violations += (
        [
            f"no call of the kind {kind} was ok"
            for kind, count in successes.items()
            if not count and not kind.startswith(NEVER_OK)
        ]
        if calls >= ENOUGH_OF_EACH
        else []
    )
    show("Calls", outcomes)
    show("Calls that were ok, by kind", successes)
    show("Faults", faults)
    print(f"Violations: {len(violations)} (seed {seed}, {time.monotonic() - began:.0f} s)")
    for violation in violations[:40]:
        print(f"  {violation[:400]}")
    return not violations


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000, help="at least 100 (default: 20000)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--matrix", action="store_true", help="run only the status matrix")
    options = parser.parse_args()
    if options.calls < 100:
        parser.error("--calls must be at least 100")
    passed = [matrix_passes(), options.matrix or calls_pass(options.calls, options.seed)]
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
