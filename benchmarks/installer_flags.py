"""What else an installer does, on the 67 MB tree."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import CANNPKG, Row, TimedCommand, measure_interleaved
from benchmarks.projects import create_remover
from tests import support


def run_benchmark(work: Path) -> Iterator[Row]:
    pack = (*CANNPKG, "pack", "--name=demo")
    old, new = (
        support.run_program(
            *pack, support.VLLM_ASCEND.vendor, f"--version={n}", "--out", work / f"v{n}"
        ).stdout.strip()
        for n in (1, 2)
    )
    target, out = ("--quiet", f"--install-path={work / 'prefix'}"), work / "out"

    def install_packages(*packages: str) -> None:
        for package in packages:
            support.run_program(package, *target)

    for name, timed_command in {
        "upgrade": TimedCommand([new, *target], lambda: install_packages(old)),
        "`--rollback`": TimedCommand(
            [new, *target, "--rollback"], lambda: install_packages(old, new)
        ),
        "`--uninstall`": TimedCommand([new, *target, "--uninstall"], lambda: install_packages(new)),
        "`--check`": TimedCommand([new, "--check"]),
        "`--list`": TimedCommand([new, "--list"]),
        "`--extract`": TimedCommand([new, f"--extract={out}"], create_remover(out)),
        "read by `cannpkg check`": TimedCommand([*CANNPKG, "check", new], status=1),
        "read by `cannpkg pack`": TimedCommand(
            [*pack, new, "--version=3", "--out", out], create_remover(out)
        ),
    }.items():
        yield Row(f"67 MB installer: {name}", *measure_interleaved(timed_command, repeats=3))
