"""The errors that users see. Callers read their fields, and never parse their messages."""

from collections.abc import Mapping, Sequence


class CannpkgError(Exception):
    """The requested operation failed.

    `cause` describes the problem. `advice` describes the fix, and is set where a caller may
    report it separately. `options` names the command-line options that either mentions, so
    that an interface without a command line can translate them.
    """

    exit_code = 1

    def __init__(self, cause: str, *, advice: str = "", options: Sequence[str] = ()) -> None:
        super().__init__(cause)
        self.cause = cause
        self.advice = advice
        self.options = tuple(options)

    def __str__(self) -> str:
        return f"{self.cause}. {self.advice}" if self.advice else self.cause


class UsageError(CannpkgError):
    """The command line or the configuration is invalid."""

    exit_code = 2


class ArchiveError(CannpkgError):
    """The archive at `path` is corrupt or unsafe."""

    def __init__(self, path: str, error: CannpkgError) -> None:
        super().__init__(error.cause, advice=error.advice)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: {super().__str__()}"


class NestingError(UsageError):
    """The input `subject` is nested more deeply than `limit`."""

    def __init__(self, subject: str, limit: int) -> None:
        super().__init__(
            f"{subject} is nested more than {limit} levels deep, which is cannpkg's limit",
            advice="Reduce the nesting.",
        )


class SocNotFoundError(CannpkgError):
    """No SoC was specified or detected. `failures` maps each source to the reason it failed."""

    def __init__(self, failures: Mapping[str, str]) -> None:
        super().__init__(
            "no SoC was given, and none was found on this machine",
            advice="Specify one, as in --soc=ascend910b or SOC_VERSION=ascend910b. "
            "`cannpkg soc --list` shows the names.",
            options=["--soc"],
        )
        self.failures = failures

    def __str__(self) -> str:
        lines = (f"  {source}: {reason}" for source, reason in self.failures.items())
        return "\n".join([f"{self.cause}:", *lines, self.advice])
