"""What the polyfill costs a 10,000-node page that changes on every frame.

    python -m benchmarks.polyfill_cost [ROUNDS]

The figure is the main thread's CPU time, which other programs disturb less than the clock.
The plain page runs twice in each round, so that the noise can be read beside the cost.
"""

import sys
from importlib import import_module
from pathlib import Path
from random import Random
from statistics import median, quantiles
from typing import Any

ROOT = Path(__file__).parents[1]
FRAMES = 120
ROW = "<li><b>Room</b><i>0</i><u>free</u><s>-</s></li>"
FORM = (
    "<form toolname=book tooldescription=Book>"
    + "".join(f"<label>Field {number}<input name=f{number}></label>" for number in range(10))
    + "<button>Book</button></form>"
)
CHURN = """async (frames) => {
  const rows = document.querySelector("ul").children;
  for (let frame = 0; frame < frames; frame++) {
    await new Promise(requestAnimationFrame);
    for (let change = 0; change < 100; change++) {
      const row = rows[(frame * 100 + change * 7) % rows.length];
      row.children[1].textContent = frame;
      row.classList.toggle("busy");
      if (change % 5 === 0) row.replaceWith(row.cloneNode(true));
    }
  }
}"""


def milliseconds_per_frame(runner: Any, polyfill: bool, form: str) -> float:
    def spent() -> float:
        metrics = runner.driver.command("Performance.getMetrics")["metrics"]
        return float(next(each["value"] for each in metrics if each["name"] == "TaskDuration"))

    script = "<script src=/polyfill.js></script>" if polyfill else ""
    runner.driver.open(runner.site.respond("/", body=f"<!doctype html>{script}{form}<ul>{ROW * 2000}</ul>"))
    runner.evaluate(CHURN, 30)
    before = spent()
    runner.evaluate(CHURN, FRAMES)
    after = spent()
    tools = runner.evaluate("async () => (await document.modelContext?.getTools())?.length ?? null")
    if tools != (int(bool(form)) if polyfill else None):
        raise RuntimeError(f"The page lists {tools} tools, so this is not the case that it claims to be.")
    return (after - before) * 1000 / FRAMES


def main(rounds: int = 7) -> None:
    sys.path.append(str(ROOT / "tests"))
    polyfill = (ROOT / "src/pywebmcp/js/dist/polyfill.js").read_text()
    runner = import_module("support.runners").Runner("chromium", polyfill)
    cases = {"plain": False, "plain again": False, "polyfill": True}
    order = Random(0)
    try:
        runner.driver.command("Performance.enable", timeDomain="threadTicks")
        for title, form in {"No tool form": "", "One tool form": FORM}.items():
            times: dict[str, list[float]] = {case: [] for case in cases}
            for _ in range(rounds):
                for case in order.sample(list(cases), len(cases)):
                    times[case].append(milliseconds_per_frame(runner, cases[case], form))
            print(f"{title}: CPU ms per frame, median (quartiles) of {rounds} rounds")
            for case, each in times.items():
                low, middle, high = quantiles(each)
                change = middle / median(times["plain"]) - 1
                print(f"  {case:12} {middle:6.2f} ({low:.2f} to {high:.2f})  {change:+.1%}")
    finally:
        runner.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
