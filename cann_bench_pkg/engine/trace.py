"""Formats a build's timeline in the Trace Event format, which Perfetto opens."""

import json
from collections.abc import Sequence

from cann_bench_pkg.engine.listener import ActionRun


def format_trace_json(runs: Sequence[ActionRun], start_time: float) -> str:
    """Format `runs`, with timestamps relative to `start_time` on the monotonic clock."""
    thread_name_events = [
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": slot, "args": {"name": f"job {slot}"}}
        for slot in sorted({run.slot for run in runs})
    ]
    run_events = [
        {
            "ph": "X",
            "name": run.action.label,
            "cat": run.action.label.split()[0],
            "pid": 1,
            "tid": run.slot,
            "ts": _convert_to_microseconds(run.start_time - start_time),
            "dur": _convert_to_microseconds(run.end_time - run.start_time),
            "args": {"failed": run.failed},
        }
        for run in runs
    ]
    return json.dumps({"traceEvents": [*thread_name_events, *run_events], "displayTimeUnit": "ms"})


def _convert_to_microseconds(seconds: float) -> int:
    return round(seconds * 1e6)
