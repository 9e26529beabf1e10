"""The list of trials that a smoke case's generator passes to its program and its verifier."""

import math
import struct
from pathlib import Path
from typing import NamedTuple

TRIAL_LIST_PATH = Path("input/trials.txt")
DTYPES = {
    "float32": (0, "f"),
    "float16": (1, "e"),
    "bfloat16": (27, "H"),
    "int32": (3, "i"),
    "int64": (9, "q"),
}
"""Each dtype's aclDataType and `struct` format. A bfloat16 is stored as its bit pattern."""


class Trial(NamedTuple):
    """The parameters of one operator call."""

    dtype: str
    shape: tuple
    dim: int = 0

    @property
    def element_count(self):
        return math.prod(self.shape)

    @property
    def layout(self):
        _, format_character = DTYPES[self.dtype]
        return struct.Struct(f"{self.element_count}{format_character}")

    def format_line(self):
        dtype_number, _ = DTYPES[self.dtype]
        fields = (dtype_number, self.layout.size, self.dim, len(self.shape), *self.shape)
        return " ".join(map(str, fields)) + "\n"


def read_trials():
    dtype_names = {number: name for name, (number, _) in DTYPES.items()}
    for line in TRIAL_LIST_PATH.read_text().splitlines():
        dtype_number, _byte_count, dim, _rank, *shape = map(int, line.split())
        yield Trial(dtype_names[dtype_number], tuple(shape), dim)
