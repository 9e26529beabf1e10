"""The `cannpkg` command. Its entry point loads the subcommands and reports errors."""

import atexit
import gc
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from cann_bench_pkg import __version__
from cann_bench_pkg.cli.output import log_message
from cann_bench_pkg.errors import CannpkgError, NestingError
lazy from cann_bench_pkg.util.nesting import RECURSION_ERROR_MESSAGE

COMMANDS = (
    "build",
    "pack",
    "init",
    "soc",
    "check",
    "doctor",
    "smoke",
    "release",
    "cache",
    "backend",
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"cannpkg {__version__}")
        raise typer.Exit


def _parse_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Build Ascend C operators into a .run installer, a wheel and a set_env.sh.

    Example: cannpkg build --soc=ascend910_93
    """


def _select_commands(arguments: list[str]) -> tuple[str, ...]:
    """Return only the requested command, if any, because each import adds startup time."""
    if arguments and arguments[0] in COMMANDS:
        return (arguments[0],)
    return COMMANDS


def _install_signal_handlers() -> None:
    """Raise SystemExit on a signal, so that child processes and temporary files are cleaned up."""
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(signal_number) is signal.SIG_DFL:
            signal.signal(signal_number, lambda number, _: sys.exit(128 + number))


def main() -> None:
    # Commands allocate many objects but little garbage. The default GC took 1/6 of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app = typer.Typer(
        callback=_parse_global_options,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in _select_commands(sys.argv[1:]):
        app.add_typer(import_module(f"{__package__}.{name}").app)
    _install_signal_handlers()
    # Shorten the time that a thread which starts compilers waits for the planning thread's GIL.
    sys.setswitchinterval(0.0005)
    try:
        app(prog_name="cannpkg")
    except (CannpkgError, OSError) as error:
        log_message(f"cannpkg: error: {error}")
        sys.exit(getattr(error, "exit_code", 1))
    except RecursionError:
        log_message(f"cannpkg: error: {RECURSION_ERROR_MESSAGE}")
        sys.exit(NestingError.exit_code)
