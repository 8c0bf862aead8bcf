"""A report as a comment on a pull request.

Users' text stands only in fenced blocks, where GitHub makes no markup, link or mention of it. Each line there starts
with a sign or a word of ours, so none can close its block.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from importer.report.change import ACTIONS, Change
from importer.report.problem import Problem
from importer.report.report import Report
from importer.report.wording import clipped, listing, plural, printable, where_they_differ, without_workflow_commands

MOST_BYTES = 60_000
"""GitHub takes 65,536 characters. This leaves a workflow room for a few lines of its own."""
_LONGEST_LINE, _LONGEST_VALUE, _MOST_FIELDS = 600, 240, 30
_MOST_UNFOLDED = 20  # lines
_FRAME_BYTES = _LONGEST_LINE * 2 + 500  # a list's heading, its two fences and what it leaves out, at worst
_SIGNS = {"added": "+", "updated": "!", "removed": "-"}
_IN_THE_NAME = ("name", "domain", "community")
_OF_AN_IMPLIED_MAPPING = {"id", "externalSystemId", "externalEntityId", "target", "lastSyncDate", "syncAction"}


@dataclass
class _List:
    """Keeps the entries that might fit a comment, and counts all."""

    title: str
    language: str = "text"
    entries: list[str] = field(default_factory=list)
    count: int = 0
    size: int = 0
    unlisted: Counter[str] = field(default_factory=Counter)
    """By code, the problems that the report only counts."""

    def add(self, lines: Iterable[str]) -> None:
        self.count += 1
        if self.size < MOST_BYTES:
            self.entries.append("".join(clipped(_one_line(line), _LONGEST_LINE) + "\n" for line in lines))
            self.size += len(self.entries[-1].encode())

    def within(self, room: int) -> str:
        shown = []
        for entry in self.entries:
            if (room := room - len(entry.encode())) < 0:
                break
            shown.append(entry)
        text = "".join(shown)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        block = f"{fence}{self.language}\n{text}{fence}"
        if len(shown) < self.count:
            block += f"\n\nand {self.count - len(shown):,} more, which `--format text` lists"
        if self.unlisted:
            by_code = listing(f"{count:,} `{code}`" for code, count in self.unlisted.most_common())
            block += f"\n\nand {self.unlisted.total():,} more, which are only counted: {by_code}"
        heading = f"{self.title} ({self.count + self.unlisted.total():,})"
        if text.count("\n") > _MOST_UNFOLDED or len(shown) < self.count:
            return f"<details><summary>{heading}</summary>\n\n{block}\n\n</details>"
        return f"**{heading}**\n\n{block}"


def as_markdown(report: Report, verdict: str) -> str:
    """`verdict` is the heading, and holds no users' text."""
    problems = {severity: _List(f"{severity.title()}s") for severity in ("error", "warning", "notice")}
    for problem in report.problems:
        if problem.unlisted:
            problems[problem.severity].unlisted[problem.code] += problem.unlisted
        else:
            problems[problem.severity].add([_problem_line(problem)])
    changes, implied = _listed_changes(report.changes or ())
    required = _List("Taken as given")
    for requirement in report.requires or ():
        required.add([f"requires {requirement['description']}"])
    downstream = _List("Downstream of what is removed")
    for line in report.impact.lines() if report.impact else ():
        downstream.add([line])

    head = [f"### {verdict}", _counts(report, implied)]
    if implied:
        head.append(f"Left out: {plural(implied.total(), 'mapping')} that only came or went with a resource.")
    if report.plan:
        head.append(f"Plan: `{report.plan}`")
    if not report.dry_run:
        head.append(f"Job: `{report.job}`")
    lists = [problems["error"], problems["warning"], downstream, *changes, required, problems["notice"]]
    opening = "\n\n".join(filter(None, head))
    return "\n\n".join([opening, *_fitted([one for one in lists if one.count], MOST_BYTES - len(opening))])


def _fitted(lists: list[_List], room: int) -> list[str]:
    """Each list gets an equal share of the room, and a short one passes on what it does not need."""
    texts = {}
    for done, one in enumerate(sorted(lists, key=lambda one: one.size)):
        texts[one.title] = one.within(room // (len(lists) - done) - _FRAME_BYTES)
        room -= len(texts[one.title].encode()) + 2
    return [texts[one.title] for one in lists]


def _counts(report: Report, implied: Counter[str]) -> str:
    rows = {
        kind: [counts.get(action, 0) - (implied[action] if kind == "Mapping" else 0) for action in ACTIONS]
        for kind, counts in (report.summary | (report.model or {})).items()
    }
    lines = [f"| {kind} | {' | '.join(f'{count:,}' for count in row)} |" for kind, row in rows.items() if any(row)]
    if report.changes is None and report.dry_run:  # a validation is about problems
        return ""
    if lines:
        return "\n".join([f"| | {' | '.join(ACTIONS)} |", "|---|--:|--:|--:|", *lines])
    return "No changes." if report.is_kept and not report.has_changes else ""


def _listed_changes(changes: Iterable[Change]) -> tuple[list[_List], Counter[str]]:
    """The lists, with removals first; and by action, how many mappings only follow their resource."""
    lists = {action: _List(action.title(), "diff") for action in reversed(ACTIONS)}
    implied: Counter[str] = Counter()
    come_or_gone: set[int] = set()  # resources are listed before mappings
    for change in changes:
        if change.resource_type == "Mapping":
            targets = [target for target in change.fields.get("target", {}).values() if target]
            follows = targets and come_or_gone.issuperset(map(hash, targets))
            if follows and change.fields.keys() <= _OF_AN_IMPLIED_MAPPING:
                implied[change.action] += 1
                continue
        elif change.action != "updated" and change.resource_type != "Relation":
            come_or_gone.add(hash(change.name))
        lists[change.action].add(_change_lines(change))
    return list(lists.values()), implied


def _change_lines(change: Change) -> Iterator[str]:
    yield f"{_SIGNS[change.action]} {change.resource_type} {change.name}"
    if change.action == "removed" or change.resource_type == "Relation":
        return
    fields = change.fields
    if change.action == "added":
        fields = {
            name: values
            for name, values in fields.items()
            if name not in _IN_THE_NAME and (name, values) != ("displayName", fields.get("name"))
        }
    for name, values in list(fields.items())[:_MOST_FIELDS]:
        texts = [json.dumps(values[side], ensure_ascii=False) for side in ("before", "after")]
        before, after = where_they_differ(texts, _LONGEST_VALUE)
        for sign, side, text in (("-", "before", before), ("+", "after", after)):
            if values[side] is not None:
                yield f"{sign}     {name}: {text}"
    if len(fields) > _MOST_FIELDS:
        yield f"#     and {plural(len(fields) - _MOST_FIELDS, 'more field')}"


def _problem_line(problem: Problem) -> str:
    return f"[{problem.code}] {problem.place + ': ' if problem.place else ''}{problem.advised}"


def _one_line(text: str) -> str:
    return without_workflow_commands(printable(text).replace("\n", "\\n"))
