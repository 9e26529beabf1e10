"""Evaluates a program's output as it arrives, in linear time and constant memory."""

import codecs
import io
import re

from cann_bench_pkg.smoke.report_patterns import (
    IGNORED_LINE_PATTERN,
    SUCCESS_PATTERN,
    find_failure_reports,
    mask_incomplete_passes,
    may_contain_report,
)
from cann_bench_pkg.util.log_text import strip_ansi_codes

# A longer line is evaluated in segments, each with some of the characters before and after it.
_SEGMENT_LENGTH = 4096
_CONTEXT_LENGTH = 256
_QUOTED_LENGTH = 200


class OutputStatus:
    def __init__(self, success_pattern: str | None, ignore_pattern: str | None) -> None:
        """`success_pattern` replaces the default marker. No `ignore_pattern` line is a failure."""
        self.has_success_marker = False
        self.failure_line: str | None = None
        """The first line that reports a failure, shortened to the text around the report."""
        self._marker_pattern = re.compile(success_pattern) if success_pattern else SUCCESS_PATTERN
        self._ignore_patterns = [IGNORED_LINE_PATTERN]
        if ignore_pattern:
            self._ignore_patterns.append(re.compile(ignore_pattern))
        utf8_decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._decoder = io.IncrementalNewlineDecoder(utf8_decoder, translate=True)
        self._partial_line = ""
        self._segment_start = 0
        """The number of characters in `_partial_line` that were evaluated and remain as context."""
        self._is_line_ignored = False

    def add_output(self, data: bytes, *, is_final: bool = False) -> None:
        if self.failure_line:
            return
        text = strip_ansi_codes(self._partial_line + self._decoder.decode(data, is_final))
        if is_final and text and not text.endswith("\n"):
            text += "\n"
        first_line, newline, remainder = text.partition("\n")
        if newline:
            self._evaluate_line(first_line + newline)
            complete_lines, newline, text = remainder.rpartition("\n")
            if newline and self._requires_evaluation(complete_lines):
                for line in dict.fromkeys(complete_lines.split("\n")):
                    self._evaluate_line(line + newline)
        self._partial_line = self._evaluate_full_segments(text)

    def _requires_evaluation(self, text: str) -> bool:
        has_custom_marker = self._marker_pattern is not SUCCESS_PATTERN
        return (has_custom_marker and not self.has_success_marker) or may_contain_report(text)

    def _evaluate_line(self, line: str) -> None:
        line = self._evaluate_full_segments(line)
        if self._requires_evaluation(line):
            self._evaluate_segment(line, len(line))
        self._segment_start = 0
        self._is_line_ignored = False

    def _evaluate_full_segments(self, line: str) -> str:
        """Return the rest of `line`, which is shorter than a segment and its context."""
        while len(line) > _SEGMENT_LENGTH + _CONTEXT_LENGTH:
            segment = line[: _SEGMENT_LENGTH + _CONTEXT_LENGTH]
            self._is_line_ignored = self._is_ignored(segment)
            if self._requires_evaluation(segment):
                self._evaluate_segment(segment, _SEGMENT_LENGTH)
            line = line[_SEGMENT_LENGTH - _CONTEXT_LENGTH :]
            self._segment_start = _CONTEXT_LENGTH
        return line

    def _evaluate_segment(self, segment: str, end: int) -> None:
        """Evaluate the phrases that start between `_segment_start` and `end`."""
        if self.failure_line:
            return
        start = self._segment_start
        for report in find_failure_reports(segment):
            if start <= report.start() < end:
                if not self._is_ignored(segment):
                    quote_start = max(0, report.end() - _QUOTED_LENGTH)
                    self.failure_line = segment[quote_start:][:_QUOTED_LENGTH].strip()
                break
        if not self.has_success_marker:
            if self._marker_pattern is SUCCESS_PATTERN:
                segment = mask_incomplete_passes(segment)
            marker = self._marker_pattern.search(segment, start)
            self.has_success_marker = marker is not None and marker.start() < end

    def _is_ignored(self, segment: str) -> bool:
        return self._is_line_ignored or any(
            pattern.search(segment, self._segment_start) for pattern in self._ignore_patterns
        )
