"""The `cannpkg` command. Each module parses arguments, calls the library and prints the result."""

from cann_bench_pkg.cli.app import main

__all__ = ["main"]
