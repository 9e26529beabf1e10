"""Formats parts of user-facing messages."""

from collections.abc import Iterable
lazy import difflib


def suggest_closest_match(name: str, choices: Iterable[str]) -> str:
    """Return a "Did you mean" sentence for the choice closest to `name`, or an empty string."""
    choices_by_lowercase = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(name.lower(), choices_by_lowercase, n=1)
    return f" Did you mean `{choices_by_lowercase[matches[0]]}`?" if matches else ""


def format_truncated_list(names: Iterable[str], limit: int = 8, separator: str = ", ") -> str:
    all_names = list(names)
    suffix = f" and {len(all_names) - limit} more" if len(all_names) > limit else ""
    return separator.join(all_names[:limit]) + suffix


def format_count(count: int, noun: str) -> str:
    plural_suffix = "" if count == 1 else "s"
    return f"{count:,} {noun}{plural_suffix}"


def escape_unprintable(text: str) -> str:
    """Escape terminal control codes and undecodable bytes, which names in a package may contain."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
