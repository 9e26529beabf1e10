"""Recognizes the phrases with which programs report success and failure."""

import re
from collections.abc import Iterator

# The last alternative is the correct output of asc-devkit's group_barrier example.
SUCCESS_PATTERN = re.compile(
    r"\b(check|tests?) pass(e[ds]|ing)?(?![a-z_])"
    # In `a tensor was passed to the kernel` and `3 seconds passed`, the word is no verdict.
    r"|(?<!\b0 )(?<!time )(?<!seconds )(?<!\bms )(?<!arguments )(?<!parameters )"
    r"\bpassed\b(?! (to|into|as|by|through)\b)|\bpassed ?[:=] *[1-9]"
    r"|\[Block \(5/6\)\]: OUTPUT = 24",
    re.IGNORECASE,
)
# In a container, the driver prints the DrvMng message whenever a program starts.
IGNORED_LINE_PATTERN = re.compile(r"(?i)^\W*warn(ing)?\b|DrvMngGetConsoleLogLevel failed")

_FAILURE = r"(?:fail(?:ed|ures?|s)?|errors)"
_FAILURE_PATTERN = re.compile(
    r"\bfailed\b|(?-i:\bFAIL(URE)?\b|\[ERROR\])|\b(check|tests?) fail\b|\[ *fail *\]"
    rf"|\b[1-9]\d* ({_FAILURE}|error)\b(?! ratio| rate)"
    rf"|\b{_FAILURE} *[:=] *[1-9]\d*\b(?!\.\d)",
    re.IGNORECASE,
)
_ZERO_FAILURES_PATTERN = re.compile(
    rf"\b{_FAILURE}( tests| cases| count)? *[:=] *0\b(?!\.\d)"
    rf"|\b{_FAILURE} 0 *($|[,;/)])"
    # In `case 0 failed`, the number is an index and not a count.
    r"|(?<!case )(?<!test )(?<!block )(?<!core )(?<!index )(?<!device )(?<![.#])"
    rf"\b(0(/\d+| of \d+)?|no|none) (tests? |cases? |checks? )?{_FAILURE}\b"
    r"(?! *[:=] *[1-9])",
    re.IGNORECASE,
)

_NOUN = r"(?:test[ _]?cases?|tests?|cases?|checks?|samples?|examples?|elements?|results?)"
_SUBJECT = rf"(?:of )?(?:the )?(?:\d+ )?(?:(?:\w+ )?{_NOUN} )?(?:(?:ha[sd]|have|are|were|is|was) )?"
_PASSED = r"pass(?:ed|es|ing)?(?![a-z_])"
# The quantifiers for whitespace are possessive: backtracking would take cubic time.
_ASSIGNMENT = r"""["']?[ \t]*+(?:==|[-=]>|[:=?\]：]|\bis\b)?[ \t]*+["']?"""  # noqa: RUF001
_LABEL = (
    rf"(?:passed|(?:check|tests?)[ _]pass|\bpass(?= ?[:=]))(?:[ _](?:{_NOUN}|count))?{_ASSIGNMENT}"
)
_VALUE_END = rf"""(?=[ \t]*+(?:$|[,;|)\]}}"'!]|\.(?!\d)|{_NOUN}\b|\w+ ?[:=]))"""
_COUNT = r"(?:0|[1-9]\d{0,17}(?:,\d{3}){0,5})"
_PASSED_COUNT = rf"(?<![\w.#/])(?P<passed>{_COUNT})"
_RATIO = rf"{_PASSED_COUNT}(?: ?/ ?| (?:out )?of )(?P<total>{_COUNT})(?![\d/])"
_BELOW_100_PERCENT = r"(?<![\w.])\d{1,2}(?:\.\d+)? ?%"

_NEGATED_PASS_PATTERN = re.compile(
    "|".join(
        [
            r"(?:\b(?:not|never|cannot|un|non|partially|partly)|n['’]t)"  # noqa: RUF001
            r"[ _-](?:(?:yet|been|be|fully|all) )*pass(?:ed|es|ing)?(?![a-z])",
            rf"\b(?:no|none|nothing|zero|not all|not every|some|only \d+) {_SUBJECT}{_PASSED}",
            # After a word, as in `rank 0 passed`, the number may be an index.
            rf"(?<![\w.#/,-])(?<![a-z] )0 {_SUBJECT}{_PASSED}(?! ?[:=])",
            rf"(?<![\w.#/,-])0 {_NOUN}(?<=s) {_PASSED}(?! ?[:=])",
            rf"{_LABEL}(?:tensor\(|np\.|\[|\()?(?:false(?![a-z])|fail\b)",
            rf"{_LABEL}(?:no|none|null|0(?:\.0+)?){_VALUE_END}",
            # In `test passed: 0 errors`, the number counts something else.
            r"passed ?[:=] *+0 (?!(?:errors?|mismatch(?:es)?|fail\w*|diff\w*|warnings?|[mun]?s)\b)",
            rf"\bpass[ _](?:rate|ratio){_ASSIGNMENT}0(?:\.\d+)?{_VALUE_END}",
            rf"{_BELOW_100_PERCENT}\)? {_SUBJECT}{_PASSED}",
            rf"(?:\bpass(?:ed)?[ _](?:rate|ratio){_ASSIGNMENT}|{_LABEL}){_BELOW_100_PERCENT}"
            rf"(?:{_VALUE_END}|(?= \())",
            r"(?:\d passed|passed ?[:=] ?\d+)[,;]? "
            r"(?:[1-9]\d* (?:mismatch|wrong|incorrect)"
            r"|(?:mismatch\w*|wrong|incorrect) ?[:=] ?[1-9])",
        ]
    ),
    re.IGNORECASE,
)
_PASS_RATIO_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # In `[3/10] passed` and `test 3/10 passed`, the ratio is a progress counter.
        r"(?P<counter>\b(?:test|case|check|step|round|iter|iteration|run|block|core|rank) )?"
        rf"{_RATIO}(?P<bracket>\])?\)? (?:\([\d.]+%\) )?{_SUBJECT}{_PASSED}",
        rf"{_LABEL}\(?{_RATIO}",
        rf"{_PASSED_COUNT} {_SUBJECT}passed,? "
        rf"(?:(?:out )?of |(?=\d+ total))(?P<total>{_COUNT})",
        rf"\btotal(?: {_NOUN})? ?[:=] *(?P<total>{_COUNT})[ ,;|]+{_LABEL}(?P<passed>{_COUNT})",
        rf"{_LABEL}(?P<passed>{_COUNT})[ ,;|]+total(?: {_NOUN})? ?[:=] *(?P<total>{_COUNT})",
    )
]
_SKIPPED_COUNT_PATTERN = re.compile(r"(?i)\b(\d{1,18}) skipped|\bskip(?:ped)? ?[:=] *(\d{1,18})")


def may_contain_report(text: str) -> bool:
    """A fast test that excludes most of a long log. False means that no pattern here matches."""
    return _contains_keyword(text, "fail", "error", "pass", "[block")


def find_failure_reports(line: str) -> Iterator[re.Match[str]]:
    """Yield the phrases that report a failure, or that not everything passed."""
    if _contains_keyword(line, "fail", "error"):
        yield from _FAILURE_PATTERN.finditer(_ZERO_FAILURES_PATTERN.sub(_mask_match, line))
    yield from (match for match in _find_incomplete_passes(line) if not _is_counter(match))


def mask_incomplete_passes(line: str) -> str:
    """Overwrite phrases such as `3/10 passed` with spaces, so that they match no success marker."""
    for match in list(_find_incomplete_passes(line)):
        line = line[: match.start()] + _mask_match(match) + line[match.end() :]
    return line


def _find_incomplete_passes(line: str) -> Iterator[re.Match[str]]:
    if not _contains_keyword(line, "pass"):
        return
    yield from _NEGATED_PASS_PATTERN.finditer(line)
    if not _contains_keyword(line, "/", " of ", "total"):
        return
    skipped = _SKIPPED_COUNT_PATTERN.search(line)
    skipped_count = int(skipped[1] or skipped[2]) if skipped else 0
    for pattern in _PASS_RATIO_PATTERNS:
        for match in pattern.finditer(line):
            passed_count, total_count = (
                int(count.replace(",", "")) for count in match.group("passed", "total")
            )
            if passed_count == 0 or passed_count + skipped_count < total_count:
                yield match


def _contains_keyword(text: str, *keywords: str) -> bool:
    """A substring test is much faster than a regular expression."""
    return any(map(text.lower().__contains__, keywords))


def _is_counter(match: re.Match[str]) -> bool:
    groups = match.groupdict()
    return bool(groups.get("counter") or groups.get("bracket"))


def _mask_match(match: re.Match[str]) -> str:
    return " " * len(match[0])
