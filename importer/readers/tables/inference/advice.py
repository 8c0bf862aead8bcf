"""The error for a table whose headers are not understood, with a command that would read the table."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from importer.readers.tables.inference.commands import NO_SUCH_FIELD
from importer.readers.tables.inference.proposal import Proposal
from importer.readers.tables.layout.rows import Rows
from importer.readers.tables.options import flag_of
from importer.report.hint import Hint
from importer.report.problem import Problem
from importer.report.wording import listing, quote


def header_problem(rows: Rows, proposal: Proposal, invocation: Sequence[str] | None) -> Problem:
    """One problem for all unknown and missing headers. `invocation` is the command line, less the table's options."""
    header, options = rows.header, proposal.options()
    unknown, findings = proposal.unknown, []
    if not proposal.has_names or not any(options.values()):
        message = 'the headers do not say which asset a row is about; add a "Name" column, or give a --template'
        return header.error(message)
    if proposal.constants:
        findings.append(f"no column gives {listing(map(quote, proposal.constants), 'or')}")
    if unknown:
        names = listing((quote(column.name) for column in unknown), "or", most=30)
        near = [rows.vocabulary.nearest_headers(column.name) for column in unknown] if len(unknown) < 3 else []
        meant = ", did you mean ".join(listing(map(quote, headers), "or") for headers in near if headers)
        findings.append(f"{NO_SUCH_FIELD} {names}" + (meant and f"; did you mean {meant}?"))
    message = ", and ".join(findings) or "some columns are not what their headers say"
    problem = header.error("{}", message, column=unknown[0].position if len(unknown) == 1 else None)
    problem.hint = command_hint(rows, proposal, invocation)
    return problem


def command_hint(rows: Rows, proposal: Proposal, invocation: Sequence[str] | None) -> Hint:
    start = invocation or ["importer", "run", rows.origin.name]
    lines = [
        "This command reads the whole table:",
        f"  {shlex.join([*start, *flags(asdict(rows.options)), *flags(proposal.options())])}",
        *(
            f"{quote(choice.header)} becomes {quote(choice.field)}, since {choice.reason}."
            for choice in proposal.choices
            if choice.reason and choice.field
        ),
        "Change what does not suit you: --ignore-column skips a column. Add --dry-run to see the result first.",
    ]
    return Hint("choose-columns", "\n  ".join(lines))


def flags(options: Mapping[str, Any]) -> Iterator[str]:
    """A table's options as the command line has them."""
    for name, value in options.items():
        flag = flag_of(name)
        if name == "header_row" and value is not None:
            yield "--header-row" if value else "--no-header-row"
        elif value is True:
            yield flag
        elif isinstance(value, Mapping):
            for key, given in value.items():
                for one in [given] if isinstance(given, str) else given:
                    yield from (flag, f"{key}={one}")
        elif value is not None and value is not False:
            for one in value if isinstance(value, list | tuple) else [value]:
                yield from (flag, "tab" if one == "\t" and name == "separator" else str(one))
