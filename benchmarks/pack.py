"""`cannpkg pack` and the installer that it writes, compared with makeself."""

import os
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import CANNPKG, Cost, Row, TimedCommand, measure_interleaved
from tests.support import MX_DRIVING, VLLM_ASCEND, write_files

# The options that CANN's build gives it.
MAKESELF = (
    "makeself",
    "--gzip",
    "--complevel",
    "4",
    "--nomd5",
    "--sha256",
    "--tar-format",
    "posix",
)
COPY_SCRIPT = '#!/bin/sh\nmkdir -p "$1" && cp -R vendors "$1/"\n'
# The installer flushes its files, so the baseline does too, after it removes its temporary copy.
INSTALL_AND_FLUSH_SCRIPT = '"$0" --quiet --nox11 -- "$1" && sync -f "$1"'
LIBRARY = "op_impl/ai_core/tbe/op_tiling/liboptiling.so"


def run_benchmark(work: Path) -> Iterator[Row]:
    def compare_tree(title, fill, repeats=5, **targets):
        directory = work / "case"
        fill(directory / "source/vendors/demo")
        rows = list(_compare_with_makeself(title, directory, targets, repeats))
        shutil.rmtree(directory)
        return rows

    large = compare_tree(
        "67 MB tree", _create_copier(VLLM_ASCEND.vendor), gzip=2.5, zstd=3.5, install=2
    )
    yield from large
    yield from compare_tree("23 MB tree", _create_copier(MX_DRIVING.vendor), install=2)
    yield from compare_tree("small tree", lambda vendor: _write_small_files(vendor, 20))
    tenfold = compare_tree("670 MB tree", _write_tenfold_tree, repeats=3)
    yield from tenfold
    for one, ten in zip(large, tenfold, strict=True):
        note = f"{ten.cost.seconds / one.cost.seconds:.1f} times as long"
        yield Row(
            f"{ten.work}: growth",
            ten.cost,
            "ten 67 MB trees",
            Cost(10 * one.cost.seconds),
            10 / 12,
            note,
        )
    yield from compare_tree(
        "20,000 small files", lambda vendor: _write_small_files(vendor, 20_000), repeats=3
    )
    yield from compare_tree("one 500 MB library", _write_large_library, repeats=3)


def _compare_with_makeself(
    title: str, directory: Path, targets: dict[str, float], repeats: int
) -> Iterator[Row]:
    source, prefix, peer_installer = (
        directory / "source",
        directory / "prefix",
        directory / "makeself.run",
    )
    (write_files(source, {"install.sh": COPY_SCRIPT}) / "install.sh").chmod(0o755)
    pack = (*CANNPKG, "pack", source / "vendors/demo", "--name=demo", "--version=1")
    gzip, zstd, makeself = measure_interleaved(
        TimedCommand((*pack, "--out", directory / "gzip")),
        TimedCommand((*pack, "--out", directory / "zstd", "--compression=zstd")),
        TimedCommand((*MAKESELF, source, peer_installer, "demo", "./install.sh")),
        repeats=repeats,
    )
    installers = {kind: next((directory / kind).iterdir()) for kind in ("gzip", "zstd")}
    for kind, cost in (("gzip", gzip), ("zstd", zstd)):
        note = f"{installers[kind].stat().st_size / peer_installer.stat().st_size:.2f} of the size"
        yield Row(f"Pack, {title}, {kind}", cost, "makeself", makeself, targets.get(kind), note)

    def remove_prefix() -> None:
        shutil.rmtree(prefix, ignore_errors=True)
        os.sync()  # A timed flush must not write the data of an earlier command.

    *costs, makeself = measure_interleaved(
        *(
            TimedCommand((path, "--quiet", f"--install-path={prefix}"), remove_prefix)
            for path in installers.values()
        ),
        TimedCommand(("sh", "-c", INSTALL_AND_FLUSH_SCRIPT, peer_installer, prefix), remove_prefix),
        repeats=repeats,
    )
    for kind, cost in zip(installers, costs, strict=True):
        target = targets.get("install")
        yield Row(f"Install, {title}, {kind}", cost, "makeself, cp and sync", makeself, target)


def _create_copier(published: Path):
    return lambda vendor: shutil.copytree(published, vendor)


def _write_tenfold_tree(vendor: Path) -> None:
    """Ten copies, each with its bytes renamed, so that no compressor can match one with another."""
    for copy in range(10):
        for path in filter(Path.is_file, VLLM_ASCEND.vendor.rglob("*")):
            name = path.parent.relative_to(VLLM_ASCEND.vendor) / str(copy) / path.name
            write_files(vendor, {name: _scramble_bytes(path.read_bytes(), copy)})


def _write_small_files(vendor: Path, count: int) -> None:
    text = b"".join(path.read_bytes() for path in sorted(VLLM_ASCEND.vendor.rglob("*.h")))
    starts = random.Random(0).choices(range(len(text)), k=count)
    write_files(
        vendor, {f"op_impl/{n // 50}/{n}.h": text[s : s + 2000] for n, s in enumerate(starts)}
    )


def _write_large_library(vendor: Path) -> None:
    code = (VLLM_ASCEND.vendor / LIBRARY).read_bytes()
    (vendor / LIBRARY).parent.mkdir(parents=True)
    with (vendor / LIBRARY).open("wb") as library:
        while library.tell() < 500e6:
            library.write(_scramble_bytes(code, library.tell()))


def _scramble_bytes(data: bytes, seed: int) -> bytes:
    """As compressible as `data`, and still an ELF file if it was one."""
    return data[:64] + data[64:].translate(bytes(random.Random(seed).sample(range(256), 256)))
