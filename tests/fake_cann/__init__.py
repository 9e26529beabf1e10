"""A strict fake of CANN 8.1, 8.5 and 9.1. It accepts only calls that CANN is known to accept.

`make_toolkit` creates a toolkit root. Each kernel is a digest of all its inputs, so a test can
detect a stale one. With `replay=True` the kernels are vllm-ascend's published ones instead.
"""

from tests.fake_cann.projects import (
    generate_plain_operator,
    write_plain_project,
    write_replay_project,
)
from tests.fake_cann.root import FakeCann, make_toolkit

__all__ = [
    "FakeCann",
    "generate_plain_operator",
    "make_toolkit",
    "write_plain_project",
    "write_replay_project",
]
