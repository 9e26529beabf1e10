"""The timestamp of every archive member, fixed so that the same input gives the same bytes."""

import os

from cann_bench_pkg.errors import UsageError

_DEFAULT_TIMESTAMP = 315532800  # 1980-01-01, the earliest date that a zip file can store.


def get_archive_timestamp() -> int:
    text = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    if not text:
        return _DEFAULT_TIMESTAMP
    if not text.isdecimal() or len(text) > 10 or int(text) >= 1 << 32:
        raise UsageError(
            f"SOURCE_DATE_EPOCH is {text!r}. Set it to a Unix timestamp: an integer number of "
            "seconds since 1970, below 2**32."
        )
    return int(text)
