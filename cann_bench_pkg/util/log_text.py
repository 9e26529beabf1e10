"""Limits the size of a log, and reads its last lines as plain text."""

import re
from pathlib import Path
from typing import IO, Self

_ANSI_ESCAPE_PATTERN = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_TAIL_BYTES = 8000
_TAIL_LINES = 20
_KEPT_HEAD_BYTES = 4 << 20
_KEPT_TAIL_BYTES = 1 << 20


class BoundedLogWriter:
    """Writes the head of a stream to `log_file` as it arrives, and the tail on exit."""

    def __init__(self, log_file: IO[bytes]) -> None:
        self._log_file = log_file
        self._byte_count = 0
        self._tail = bytearray()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        omitted_count = self._byte_count - _KEPT_HEAD_BYTES - len(self._tail)
        if omitted_count > 0:
            self._log_file.write(f"\n==> {omitted_count:,} bytes are omitted here\n".encode())
        self._log_file.write(self._tail)

    def write_chunk(self, chunk: bytes) -> None:
        head_length = max(0, _KEPT_HEAD_BYTES - self._byte_count)
        self._byte_count += len(chunk)
        if head_length:
            self._log_file.write(chunk[:head_length])
        self._tail += chunk[head_length:]
        del self._tail[:-_KEPT_TAIL_BYTES]


def strip_ansi_codes(text: str) -> str:
    return _ANSI_ESCAPE_PATTERN.sub("", text)


def read_log_tail(log_path: Path, start_offset: int = 0) -> str:
    with log_path.open("rb") as stream:
        stream.seek(max(start_offset, log_path.stat().st_size - _TAIL_BYTES))
        text = strip_ansi_codes(stream.read().decode(errors="replace"))
    return "\n".join(text.rstrip().splitlines()[-_TAIL_LINES:])
