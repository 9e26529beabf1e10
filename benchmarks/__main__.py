"""python -m benchmarks [NAME...]: prints each figure with its baseline, as a Markdown table."""

import argparse
import compileall
import os
import re
import shlex
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.measure import CANNPKG, Row
from benchmarks.report import HEADING, format_table_line, render_chart, select_documented_rows
from tests.support import CHECKOUT, write_script

NAMES = (
    *("build_sample", "build_replay", "build_scale", "pack", "installer_flags", "env", "wheel"),
    *("check", "smoke", "commands", "cpu_kernels"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--write", action="store_true", help="run all, and update docs/")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no benchmark named {', '.join(unknown)}")
    if arguments.names and arguments.write:
        parser.error("--write takes no NAME: the documented figures come from one run")

    # An installed program has its bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compileall.compile_dir(CHECKOUT / "cann_bench_pkg", quiet=1)
    os.environ["PYTHONPATH"] = str(CHECKOUT)
    search_path = os.environ["PATH"]
    rows = []
    print(HEADING)
    for name in arguments.names or NAMES:
        with tempfile.TemporaryDirectory(prefix="benchmark-") as work:
            os.environ["CANNPKG_CACHE_DIR"] = f"{work}/cache"
            # The sample's pip backend runs `cannpkg` from PATH.
            command = write_script(Path(work, "bin/cannpkg"), f'exec {shlex.join(CANNPKG)} "$@"')
            os.environ["PATH"] = f"{command.parent}:{search_path}"
            for row in import_module(f"benchmarks.{name}").run_benchmark(Path(work)):
                rows.append(row)
                print(format_table_line(row), flush=True)
    if arguments.write:
        write_docs(select_documented_rows(rows))


def write_docs(rows: list[Row]) -> None:
    page, table = (
        CHECKOUT / "docs/performance.md",
        "\n".join([HEADING, *map(format_table_line, rows)]),
    )
    page.write_text(re.sub(r"(?m)^\| Work \|.*(\n\|.*)*", lambda _: table, page.read_text()))
    page.with_name("speed.svg").write_text(render_chart(rows))


main()
