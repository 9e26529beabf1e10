"""Times whole commands, start-up included, and compares them."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

CANNPKG = (sys.executable, "-m", "cann_bench_pkg")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float = 0
    """The peak resident memory of the largest process."""


@dataclass(frozen=True)
class Row:
    """One line of the table. Its ratio is the peer's time divided by cannpkg's."""

    work: str
    cost: Cost
    peer_name: str = ""
    peer: Cost | None = None
    target: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.peer.seconds / self.cost.seconds if self.peer else None


@dataclass(frozen=True)
class TimedCommand:
    argv: Sequence[object]
    prepare: Callable[[], object] | None = None
    """Runs before each repeat, and is not timed."""
    env: Mapping[str, object] | None = None
    cwd: Path | None = None
    status: int = 0

    def measure_once(self) -> Cost:
        if self.prepare:
            self.prepare()
        env = {**os.environ, **{name: str(value) for name, value in (self.env or {}).items()}}
        # A child of this process would inherit its peak memory; a child of GNU time does not.
        with tempfile.NamedTemporaryFile("r") as memory:
            argv = ["/usr/bin/time", "-f%M", f"-o{memory.name}", *map(str, self.argv)]
            start = time.perf_counter()
            done = subprocess.run(argv, env=env, cwd=self.cwd, capture_output=True, check=False)
            seconds = time.perf_counter() - start
            if done.returncode != self.status:
                output = (done.stdout + done.stderr).decode(errors="replace")
                raise RuntimeError(f"{self.argv} exited with {done.returncode}:\n{output}")
            return Cost(seconds, int(memory.read().split()[-1]) / 1000)


def measure_interleaved(*timed_commands: TimedCommand, repeats: int = 5) -> list[Cost]:
    """The median time and the highest memory of each command, run in alternation."""
    rounds = [
        [timed_command.measure_once() for timed_command in timed_commands] for _ in range(repeats)
    ]
    return [
        Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))
        for costs in zip(*rounds, strict=True)
    ]
