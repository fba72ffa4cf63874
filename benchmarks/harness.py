"""What the benchmarks share: timing, and a report that fails when a target is missed."""

import argparse
import math
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several runs, which is the one least disturbed by other work."""
    best = math.inf
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return best


def flowgraph_seconds(flowgraph) -> float:
    """Run a finite flowgraph. Its own `wait` polls, and would round the time up to 0.1 s."""
    from gnuradio import gr

    start = time.perf_counter()
    flowgraph.start()
    gr.top_block_wait_unlocked(flowgraph._impl)
    return time.perf_counter() - start


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def run_with_sionna(script: Path, *arguments: object) -> str | None:
    """A script's output under $SIONNA_PYTHON, or None if that is not set.

    Sionna needs NumPy 2, so it may have to live in an environment of its own.
    """
    python = os.environ.get("SIONNA_PYTHON")
    if not python:
        return None
    command = [python, str(script), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class Report:
    """Prints each row as it is measured. `finish` exits non-zero if any missed its target."""

    def __init__(self) -> None:
        self._missed: list[str] = []

    def section(self, title: str) -> None:
        print(f"\n{title}", flush=True)

    def ratio(
        self,
        case: str,
        ours: float,
        peer: float,
        unit: str,
        *,
        at_least: float | None = None,
        lower_is_better: bool = False,
    ) -> None:
        """Our figure beside a peer's. The ratio is how many times better ours is."""
        ratio = peer / ours if lower_is_better else ours / peer
        text = f"ours {ours:9.4g}  peer {peer:9.4g} {unit}  {ratio:6.2f}x"
        self._row(case, text, ratio, at_least, None)

    def value(
        self,
        case: str,
        value: float,
        unit: str = "",
        *,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        """One figure, with its target if it has one."""
        self._row(case, f"{value:14.6g} {unit}", value, at_least, at_most)

    def finish(self) -> NoReturn:
        print(f"\nMissed: {'; '.join(self._missed)}" if self._missed else "\nNo target was missed.")
        sys.exit(bool(self._missed))

    def _row(
        self, case: str, text: str, figure: float, at_least: float | None, at_most: float | None
    ) -> None:
        bounds = {">=": at_least, "<=": at_most}
        target = ", ".join(
            f"{sign} {bound:g}" for sign, bound in bounds.items() if bound is not None
        )
        if target:
            met = (at_least is None or figure >= at_least) and (
                at_most is None or figure <= at_most
            )
            text += f"  (target {target}: {'met' if met else 'MISSED'})"
            if not met:
                self._missed.append(case)
        print(f"  {case:<52} {text}", flush=True)


def main(*parts: Callable[[Report], None]) -> NoReturn:
    """Run the parts that the command line names, or all, in the order given here."""
    names = [part.__name__ for part in parts]
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(names)}")
    chosen = parser.parse_args().parts or names
    if unknown := set(chosen) - set(names):
        parser.error(f"there is no part {unknown.pop()!r}; choose from {', '.join(names)}")
    report = Report()
    for part in parts:
        if part.__name__ in chosen:
            part(report)
    report.finish()
