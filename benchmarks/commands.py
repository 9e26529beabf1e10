"""Start-up, and each way into a build, on a new project of one operator and on the sample."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import CANNPKG, Row, TimedCommand, measure_interleaved
from benchmarks.projects import copy_sample, create_build_command, create_remover
from tests.support import CHECKOUT

EMPTY = "import typer; app = typer.Typer(rich_markup_mode=None); app.command()(lambda: None); app()"
FLAGS = ("--soc=ascend910b", "--toolkit=cpu")


def run_benchmark(work: Path) -> Iterator[Row]:
    for arguments, peer_arguments in ((["--help"], ["--help"]), (["soc", "Ascend910B3"], [])):
        pair = (
            TimedCommand([*CANNPKG, *arguments]),
            TimedCommand([sys.executable, "-c", EMPTY, *peer_arguments]),
        )
        cost, empty = measure_interleaved(*pair, repeats=21)
        yield Row(
            f"`cannpkg {' '.join(arguments)}`", cost, "an empty typer program", empty, 1 / 1.5
        )

    new, sample, cache = work / "new", copy_sample(work / "sample"), work / "cache"
    (cost,) = measure_interleaved(TimedCommand([*CANNPKG, "init", new], create_remover(new)))
    yield Row("`cannpkg init`", cost)
    yield Row(
        "One operator: cold build, the CPU runtime included",
        create_build_command(new, *FLAGS, cache=cache).measure_once(),
    )
    yield Row(
        "Sample: first build, the CPU runtime cached",
        create_build_command(sample, *FLAGS, cache=cache).measure_once(),
    )
    three = ("--soc=ascend910b,ascend910_93,ascend950", "--toolkit=cpu")
    yield Row(
        "Sample: two more SoCs", create_build_command(sample, *three, cache=cache).measure_once()
    )

    settings = ("--config-settings=soc=ascend910b", "--config-settings=toolkit=cpu")
    pip = ("pip", "install", "--no-build-isolation", "--no-deps", "--target", work / "site")
    direct, *others = measure_interleaved(
        create_build_command(sample, *FLAGS, cache=cache),
        TimedCommand([CHECKOUT / "build.sh", sample, *FLAGS]),
        TimedCommand(
            [sys.executable, "-m", *pip, *settings, sample], create_remover(work / "site")
        ),
    )
    for entry_point, cost in zip(("build.sh", "pip install ."), others, strict=True):
        yield Row(f"Sample: nothing changed, by `{entry_point}`", cost, "`cannpkg build`", direct)

    with_env = ["bash", "-c", f'. {sample}/dist/set_env.sh && exec "$@"', "bash"]
    for name, timed_command in {
        "doctor aclnnAdd": TimedCommand([*with_env, *CANNPKG, "doctor", "aclnnAdd"]),
        "cache info": TimedCommand([*CANNPKG, "cache", "info"]),
        "cache prune": TimedCommand([*CANNPKG, "cache", "prune"]),
    }.items():
        yield Row(f"`cannpkg {name}`", *measure_interleaved(timed_command))
    yield Row(
        "`cannpkg release`, the sample, three SoCs",
        TimedCommand([*CANNPKG, "release", sample, *three]).measure_once(),
    )
