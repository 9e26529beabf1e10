"""JSON as CANN's scripts write it."""

import json

from pydantic_core import to_json


def serialize_json(value: object, indent: int) -> bytes:
    """Like `json.dumps`, which is ten times slower with `indent` and would dominate a rebuild."""
    text = to_json(value, indent=indent)
    return text if text.isascii() else json.dumps(value, indent=indent).encode()
