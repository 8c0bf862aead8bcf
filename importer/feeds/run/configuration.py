"""A feed's configuration: its file, and the mappings, columns and cursor that the catalog stores for it."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec

from importer.clock import now
from importer.commands.checker import Checker
from importer.errors import InputError
from importer.feeds.definition.definition import Definition
from importer.feeds.definition.document import YamlDocument
from importer.feeds.definition.secrets import variables
from importer.feeds.expressions.expression import Data, Expression
from importer.feeds.expressions.keys import identifier
from importer.feeds.mapping.assignments import ColumnAssignments, ManualMapping
from importer.feeds.mapping.seen_columns import MOST_COLUMNS
from importer.feeds.plugin import FeedSource
from importer.feeds.plugin.discovery import open_source
from importer.model.builtin import stored_model
from importer.model.model import Model
from importer.remote.secrets import Secrets
from importer.report.hint import Hint
from importer.report.problem import Fault, Problem, steps_of
from importer.report.record import JobRecord
from importer.report.wording import quote
from importer.store import feeds, jobs
from importer.store.rows import Default, Feed, FeedState
from importer.store.store import Store
from importer.sync.policy import missing_status

VERB = "feed"
RESET = '{"isReset": true}'
"""The cursor that `feed reset` leaves."""
_NEW_FOR = 7 * 86_400_000  # milliseconds: long enough for someone to look


class StoredColumn(msgspec.Struct, omit_defaults=True):
    type: str
    change: str | None = None
    """Either "new" or "gone", as of the last read."""
    appeared: int = 0


def definition_of(row: Feed) -> Definition:
    return Definition(YamlDocument(row.text, Path(row.path).name), Path(row.path))


def state_of(store: Store, name: str) -> FeedState | None:
    return next(iter(store.find(FeedState, "name", [name])), None)


def last_success(store: Store, name: str) -> JobRecord | None:
    return next(iter(jobs.latest(store, 1, sync=name, verb=VERB, result="success")), None)


def last_commit(store: Store, name: str) -> int:
    return job.number if (job := jobs.last_kept(store, sync=name, verb=VERB)) else 0


@dataclass
class Configuration:
    feed: Definition
    model: Model
    assignments: ColumnAssignments
    columns: dict[str, StoredColumn]
    state: FeedState | None
    last_commit: int

    @classmethod
    def load(cls, store: Store, feed: Definition) -> Self:
        model, row = stored_model(store), feeds.find_feed(store, feed.name)
        choices = msgspec.json.decode(row.mappings, type=dict[str, ManualMapping]) if row else {}
        columns = msgspec.json.decode(row.columns, type=dict[str, StoredColumn]) if row else {}
        assignments = ColumnAssignments(feed, model, choices, store.scan(Default, source_type=feed.source["type"]))
        return cls(feed, model, assignments, columns, state_of(store, feed.name), last_commit(store, feed.name))

    def save(self, store: Store, **changes: Any) -> None:
        """Stores these fields of the feed's row. An added feed's text changes only when it is added again."""
        feed, old = self.feed, feeds.find_feed(store, self.feed.name)
        row = old or Feed(next(store.pks), feed.name, "", "", "")
        if not row.is_added or changes.get("is_added"):
            changes |= {"source_type": feed.source["type"], "path": str(feed.path), "text": feed.document.text}
        if (row := msgspec.structs.replace(row, **changes)) != old:
            feeds.save_feed(store, row)

    def columns_after(self, seen: dict[str, str], *, is_full: bool) -> str:
        """The columns to store after a read, marked as new or gone. Only a full read shows that one has gone."""
        columns, moment = {}, now()
        for name in list(self.columns | seen)[: 2 * MOST_COLUMNS]:
            old = self.columns.get(name) or StoredColumn("unknown", "gone" if self.columns else None)
            type = old.type if seen.get(name, "unknown") == "unknown" else seen[name]
            if name not in seen and (old.change == "gone" or (is_full and seen)):
                columns[name] = StoredColumn(type, "gone")
            else:
                appeared = moment if old.change == "gone" else old.appeared
                columns[name] = StoredColumn(type, "new" if moment - appeared < _NEW_FOR else None, appeared)
        return msgspec.json.encode(columns).decode()

    def keys(self, columns: Collection[str] = ()) -> dict[str, list[Expression]]:
        known = {*columns, *self.columns}
        return {target.name: self.assignments.key_of(target, known) for target in self.feed.targets}

    def identity(self, keys: dict[str, list[Expression]]) -> Data:
        spelled = {name: [part.text for part in key] for name, key in keys.items()}
        return {"system": self.feed.system, "mode": self.feed.mode, "keys": spelled}

    def changes_of_identity(self, keys: dict[str, list[Expression]]) -> list[str]:
        """The changes since the last run after which the feed would not recognize its own resources."""
        if self.state is None or self.is_reset:
            return []
        old, new = json.loads(self.state.identity), self.identity(keys)
        changes = [
            f"its {field} was {quote(old[field])} and is now {quote(new[field])}"
            for field in ("system", "mode")
            if old[field] != new[field]
        ]
        for name, key in old["keys"].items():
            if name not in keys:
                changes.append(f"its target {quote(name)} is gone or renamed")
            elif new["keys"][name] != key:
                changes.append(
                    f"the key of {quote(name)} was [{', '.join(key)}] and is now [{', '.join(new['keys'][name])}]"
                )
        return [f"feed {quote(self.feed.name)} has run, and {change}; nothing was changed" for change in changes]

    @property
    def is_reset(self) -> bool:
        return self.state is not None and self.state.cursor == RESET

    @property
    def reset_hint(self) -> Hint:
        return Hint("reset-feed", f"`importer feed reset {self.feed.name}` allows it")

    @property
    def fingerprint(self) -> str:
        """A hash of all that decides a record's commands. When it changes, the cursor starts over."""
        raw, assignments = self.feed.document.data, self.assignments
        defaults = {name: one.target for name, one in assignments.defaults.items() if name in self.columns}
        parts = [raw["source"], self.feed.raw_targets, raw.get("sync", {}).get("cursor"), assignments.choices, defaults]
        parts += [raw["sync"]["latest"]] if self.feed.has_latest else []
        return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()

    @property
    def cursor(self) -> Data:
        """As the last run left it, or empty if the fingerprint has changed."""
        cursor = json.loads(self.state.cursor) if self.state else {}
        cursor.pop("remembered", None)
        return cursor if cursor.pop("fingerprint", None) == self.fingerprint else {}

    def check(self) -> None:
        """Raises `InputError` for all that does not fit this catalog's model, by line."""
        self.feed.fail(*self._faults_of_commands(), *self._faults_of_policies())

    def open(self) -> FeedSource:
        """The feed's source, ready to read. Nothing is asked of it yet."""
        faults = []
        for name, where in variables(self.feed.source, "/source"):
            try:
                Secrets().reveal({"env": name})
            except Fault as fault:
                faults.append(_at(fault, where))
        self.feed.fail(*faults)
        try:
            source = open_source(self.feed.source, self.feed.path.parent)
        except Fault as fault:
            raise InputError(self.feed.document.problem(fault)) from None
        feed, assignments = self.feed, self.assignments
        named = [column for one in feed.roots for column in one.columns([*one.expressions, *feed.ordering])]
        mapped = [column for column, choice in assignments.choices.items() if choice.target or choice.is_key]
        columns = {*mapped, *assignments.defaults, *named}
        source.remembered = json.loads(self.state.cursor).get("remembered", {}) if self.state else {}
        source.reset_hint = self.reset_hint
        source.own_domain = feed.document.data.get("domain", {}).get("name", feed.name)
        source.expect(self.model, columns, reads_all=any(one.auto or one.targets for one in feed.roots))
        return source

    def _faults_of_commands(self) -> Iterator[Fault]:
        faults_in = command_checker(self.model)
        for number, command in enumerate(self.feed.commands):
            for fault in faults_in(command):
                yield _at(fault, f"/commands/{number}{fault.path}")
        for target in self.feed.targets:
            template = target.template
            skeleton = template.skeleton() | {"identifier": identifier(self.feed.system, target.name)}
            for fault in faults_in(skeleton) if template.has_constant_type else ():
                yield _at(fault, template.place(tuple(steps_of(fault.path))))

    def _faults_of_policies(self) -> Iterator[Fault]:
        places = {target.on_missing: target.place for target in reversed(self.feed.targets) if target.on_missing}
        for on_missing, place in (places | {self.feed.on_missing: "/sync"}).items():
            try:
                missing_status(on_missing, self.model)
            except InputError as error:
                first = error.problems[0]
                yield Fault(first.code, first.message, f"{place}/onMissing", hint=first.hint)


def command_checker(model: Model) -> Callable[[Data], list[Fault]]:
    """A function that checks a command against the model, without looking at the catalog's contents."""
    problems: list[Problem] = []
    checker = Checker(model, problems)

    def faults_in(command: Data) -> list[Fault]:
        problems.clear()
        checker.check(command, 1)
        errors = (problem for problem in problems if problem.severity == "error")
        return [Fault(one.code, one.message, one.path or "", one.cause, one.hint) for one in errors]

    return faults_in


def _at(fault: Fault, path: str) -> Fault:
    return Fault(fault.code, fault.message, path, hint=fault.hint)
