"""Reads the make rule that a compiler, an assembler or a linker writes."""

import os
import re

_TOKEN_PATTERN = re.compile(r"(?:[^\s\\]+|\\.)+", re.ASCII)
_ESCAPE_PATTERN = re.compile(r"\\([ \t#])|\$(\$)")


def parse_depfile(content: bytes) -> list[str]:
    """Return the unescaped paths of the rule's prerequisites."""
    tokens = _TOKEN_PATTERN.findall(os.fsdecode(content))
    return [_unescape_path(token) for token in tokens if not token.endswith(":")]


def parse_linker_depfile(content: bytes, *, is_escaped: bool) -> list[str]:
    """Return the paths of the empty rules that follow the first. gold does not escape them."""
    lines = os.fsdecode(content).partition("\n\n")[2].split("\n")
    paths = [line.removesuffix(":") for line in lines if line]
    return list(map(_unescape_path, paths)) if is_escaped else paths


def _unescape_path(token: str) -> str:
    return _ESCAPE_PATTERN.sub(r"\1\2", token) if "\\" in token or "$" in token else token
