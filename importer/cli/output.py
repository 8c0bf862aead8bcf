"""Printing results. Users' text is never markup, and never steers the terminal."""

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NoReturn

import msgspec

from importer.cli import diffs
from importer.cli.session import current
from importer.report import diff
from importer.report.change import Change
from importer.report.markdown import as_markdown
from importer.report.problem import Problem
from importer.report.report import COUNTERS, Report
from importer.report.wording import listing, plural, printable, without_workflow_commands
from importer.spool import chunked

PIPE_IT = "To see them all, add `| less` or `> FILE` to the command."
_PLAIN = bytes(range(32, 127)) + b"\n"
_HAS_CHANGES = 5
_MOST_FILES = 10
_WIDEST_COLUMN = 80


def line(text: str = "", colour: str = "") -> None:
    current().end_progress()
    text = printable(text).replace("\n", "\\n")
    if current().review.format == "github":
        text = without_workflow_commands(text)
    print(f"\x1b[{colour}m{text}\x1b[0m" if colour and _has_colour() else text)


def _has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def document(value: Any) -> None:
    current().end_progress()
    print(_indented(value))


def _indented(value: Any) -> str:
    # The json module indents in Python, and would take hundreds of megabytes for a long list of problems.
    return msgspec.json.format(json.dumps(value, ensure_ascii=False).encode(errors="replace")).decode()


def array(items: Iterable[Any]) -> None:
    """A JSON array of any length, an element to a line."""
    from importer.views.tables.answers import json_text

    for text in json_text(items):
        current().end_progress()
        sys.stdout.write(text)


def csv(columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    """A CSV file of any length, whose cells stay text in a spreadsheet."""
    from importer.views.tables.answers import csv_text

    pieces(csv_text(columns, records))


def pieces(texts: Iterable[str]) -> None:
    """The text of a file, with its line ends as they are."""
    for text in texts:
        current().end_progress()
        sys.stdout.buffer.write(text.encode())


def long_table(headers: Sequence[str], rows: Iterable[Sequence[str | None]]) -> int:
    """Prints rows as they come, and says how many. A column widens if a later row needs that."""
    from rich.cells import cell_len

    count, widths = 0, list(map(len, headers))
    for chunk in chunked(rows, 250):
        cells = [[printable(cell or "").replace("\n", "\\n") for cell in row] for row in chunk]
        longest = (max(map(cell_len, column)) for column in zip(*cells, strict=True))
        widths = [max(width, min(needed, _WIDEST_COLUMN)) for width, needed in zip(widths, longest, strict=True)]
        for row in cells if count else [headers, *cells]:
            padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
            line("   ".join(padded).rstrip(), "1" if row is headers else "")
        count += len(chunk)
    return count


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    current().end_progress()
    rows = list(rows)
    grid = Table(box=box.SIMPLE_HEAD, show_header=any(headers), pad_edge=False, show_edge=False)
    for index, header in enumerate(headers):
        is_number = all(isinstance(row[index], int) for row in rows)
        grid.add_column(header, justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(f"{cell:,}" if isinstance(cell, int) else printable(str(cell or ""))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 400).print(grid)


def finish(report: Report, as_json: bool, exit_code: int = 0, rest: str = PIPE_IT) -> NoReturn:
    """Show a report and exit, with the higher of its exit code and `exit_code`."""
    if current().review.strict:
        report.fail_on_warnings()
    show_report(report, as_json, rest)
    exit_with(max(exit_code, report.exit_code), has_changes=report.dry_run and report.has_changes)


def exit_with(code: int, *, has_changes: bool = False) -> NoReturn:
    sys.exit(code or (_HAS_CHANGES if has_changes and current().review.detailed_exitcode else 0))


def show_report(report: Report, as_json: bool, rest: str = PIPE_IT) -> None:
    if as_json and report.changes is None:
        document(report.to_dict())
    elif as_json:
        current().end_progress()
        head = _indented(report.to_dict(changes=False))
        sys.stdout.write(head.removesuffix("\n}") + ',\n  "changes": ')
        array(report.changes or ())
        print("}")
    elif current().review.format == "markdown":
        _markdown(report, _verdict(report))
    else:
        changes(report.changes or (), rest=rest)
        for text in report.impact.lines() if report.impact else ():
            line(text, "33")
        problems(report.problems)
        if any(error.unlisted for error in report.errors):
            _skipped(report)
        rows = [[kind, *counts.values()] for kind, counts in report.summary.items() if any(counts.values())]
        rows += [
            [section, counts["added"], counts["updated"], 0, 0] for section, counts in (report.model or {}).items()
        ]
        if rows:
            table(["", *COUNTERS], rows)
        reference = f" Job {report.job}" if not report.dry_run else f" Plan {report.plan}" if report.plan else ""
        line(f"{_verdict(report)}.{reference}", "1")


def _skipped(report: Report) -> None:
    where = "--json" if report.dry_run else f"`importer jobs {report.job} --json`"
    for entry in report.skipped[:_MOST_FILES]:
        unit = "rows" if "rows" in entry else "commands"
        line(f"{entry['file']}: skipped {unit} {listing(entry[unit].split(','))}")
    if report.skipped:
        line(f'{where} has all that was skipped, under "skipped".')


def show_validation(report: Report) -> None:
    verdict = f"{'Valid' if report.ok else 'Not valid'}: {_tally(report) or 'no commands'}"
    if current().review.format == "markdown":
        return _markdown(report, verdict)
    problems(report.problems)
    for requirement in report.requires or ():
        line(f"requires {requirement['description']}")
    line(f"{verdict}.", "1")


def show_failure(all_problems: list[Problem]) -> None:
    """Problems that ended a verb before it had a report."""
    if current().review.format == "markdown":
        _markdown(Report("", "failed", dry_run=True, problems=all_problems), "Failed, and nothing was changed")
    else:
        problems(all_problems)


def _markdown(report: Report, verdict: str) -> None:
    current().end_progress()
    print(as_markdown(report, verdict))


def changes(all_changes: Iterable[Change], indent: str = "", rest: str | None = PIPE_IT) -> None:
    """On a terminal, a long diff is cut short, and ends with how to see the `rest`. With None for that, it is not."""
    if not sys.stdout.isatty():
        _piped(diff.texts(all_changes, indent))
    elif rest:
        lines(diffs.excerpt(all_changes, rest), indent)
    else:
        lines(chain.from_iterable(map(diffs.whole, all_changes)), indent)


def _piped(texts: Iterable[bytes]) -> None:
    """As `line` would print it, but many lines at a time."""
    current().end_progress()
    for data in texts:
        text = printable(data.decode()) if data.translate(None, _PLAIN) else data.decode()
        sys.stdout.write(without_workflow_commands(text) if current().review.format == "github" else text)


def lines(all_lines: Iterable[diffs.Line], indent: str = "") -> None:
    for text, colour in all_lines:
        line(indent + text, colour)


def problems(all_problems: Iterable[Problem]) -> None:
    if current().review.format == "github":
        return _annotations(all_problems)
    for problem in all_problems:
        for text in re.split("\n(?=  )", str(problem)):  # a command to copy has an indented line of its own
            line(text, {"error": "31", "warning": "33"}.get(problem.severity, ""))


def _annotations(all_problems: Iterable[Problem]) -> None:
    """GitHub Actions workflow commands."""

    def escaped(text: object, special: str) -> str:
        return "".join(f"%{ord(char):02X}" if char in special else char for char in str(text))

    current().end_progress()
    for problem in all_problems:
        place = {"file": problem.file, "line": problem.line, "col": problem.column, "title": problem.code}
        properties = ",".join(key + "=" + escaped(value, "%\r\n:,") for key, value in place.items() if value)
        print(printable(f"::{problem.severity} {properties}::" + escaped(problem.advised, "%\r\n")))


def _tally(report: Report) -> str:
    counts = [(report.commands, "command"), (report.error_count, "error"), (report.warning_count, "warning")]
    return ", ".join(plural(count, noun) for count, noun in counts if count)


def _verdict(report: Report) -> str:
    outcome = {
        "success": "Done",
        "partial": "Done in part",
        "failed": "Failed, and nothing was changed",
        "refused": "Refused, and nothing was changed",
    }[report.result]
    if report.dry_run:
        outcome = "Dry run, nothing was changed" + ("" if report.ok else f"; the result would be {report.result}")
    if report.replayed:
        outcome = f"Replayed, and nothing was changed now; the result was {report.result}"
    return ": ".join(filter(None, (outcome, _tally(report))))


def moment(timestamp: str) -> str:
    return f"{timestamp[:10]} {timestamp[11:19]}Z"
