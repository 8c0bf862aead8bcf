"""A feed file, read and checked as far as that takes neither the catalog nor the source."""

import os
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

from importer.errors import InputError
from importer.feeds.definition.document import YamlDocument
from importer.feeds.definition.schedule import Schedule
from importer.feeds.definition.schema import schema_faults
from importer.feeds.definition.secrets import written_secrets
from importer.feeds.definition.targets import Target
from importer.feeds.expressions.expression import Data, Expression
from importer.feeds.plugin import FileSource
from importer.feeds.plugin.discovery import source_type
from importer.ownership.state import Edits
from importer.report.problem import Fault
from importer.report.wording import did_you_mean, plural, quote
from importer.sync.policy import DEFAULT_MAX_SHARE

Overlap = int | timedelta | None
"""How far below a cursor's mark a run starts: a number of ids, a time, or the default."""

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


class Definition:
    def __init__(self, document: YamlDocument, path: Path) -> None:
        """Raises `InputError`, with every problem by line."""
        self.document, self.path = document, path
        raw = document.data
        # Before the schema, whose messages quote the values at fault.
        self.fail(*written_secrets(raw.get("source") if isinstance(raw, dict) else None, "/source"))
        self.fail(*schema_faults(raw))
        self.name: str = raw["feed"]
        self.system: str = raw["system"]
        self.source: Data = raw["source"]
        self.source_type = source_type(self.source["type"])
        self.is_stream = self.source_type.is_stream
        self.commands: list[Data] = raw.get("commands", [])
        sync = self.source_type.sync_defaults | raw.get("sync", {})
        self.mode: str = sync.get("mode", "upsert")
        self.on_missing: str = sync.get("onMissing", "remove")
        self.edits: Edits = sync.get("edits", "newest")
        self.adopt: bool = sync.get("adopt", False)
        self.match: bool | list[str] = sync.get("match", False)
        """Whether it looks for its assets among those of other feeds, or the names of those feeds."""
        self.precedence = int(sync.get("precedence", 0))
        self.max_share: float = sync.get("maxShare", DEFAULT_MAX_SHARE)
        self.pushes: bool = sync.get("push", False)
        self.webhook: Any = sync.get("webhook")
        faults: list[Fault] = []
        placed = [(one, "/domain") for one in self._standard_targets()]
        placed += [(one, f"/targets/{n}") for n, one in enumerate(raw.get("targets", ()))]
        self.raw_targets = [one for one, _ in placed]
        self.roots = [Target(one, self.system, place, None, faults) for one, place in placed]
        self.targets = [target for root in self.roots for target in root.family()]
        self.cursor: Expression | None = None
        self.has_latest = bool(sync.get("latest"))
        self.latest: Expression | None = None
        """The value that decides which record of a key is the latest. Without it, the last in the file is."""
        self.overlap = overlap_of(sync.get("overlap"))
        self.schedule: Schedule | None = None
        try:
            schedule = Schedule(sync.get("cron", "0 0 * * *"), sync.get("timezone", "UTC"))
            self.schedule = schedule if "cron" in sync else None
            self.cursor = Expression(sync["cursor"], where="/sync/cursor") if "cursor" in sync else None
            self.latest = Expression(by, where="/sync/latest") if isinstance(by := sync.get("latest"), str) else None
        except Fault as fault:
            faults.append(fault)
        self.ordering = [one for one in (self.cursor, self.latest) if one]
        self.fail(*faults, *self._contradictions(), *self._unknown_references())

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Definition":
        return cls(YamlDocument.read(path), Path(path).absolute())

    def fail(self, *faults: Fault) -> None:
        if faults:
            raise InputError(*sorted(map(self.document.problem, faults), key=lambda problem: problem.line or 0))

    def _standard_targets(self) -> list[Data]:
        if "domain" not in self.document.data:
            return []
        targets = self.source_type.standard_targets(_as_constant(self.document.data["domain"]))
        if targets is None:
            message = f'the source type {quote(self.source["type"])} has no standard targets; give "targets" instead'
            self.fail(Fault("schema", message, "/domain"))
        return targets or []

    def _contradictions(self) -> Iterator[Fault]:
        if self.mode == "mirror" and (self.cursor or self.is_stream):
            what = "a cursor" if self.cursor else "a change stream"
            message = f"mirror withdraws whatever it does not read, so it cannot have {what}; use upsert"
            yield Fault("conflict", message, "/sync/mode")
        if self.overlap is not None and "cursor" not in self.document.data["sync"]:
            yield Fault("conflict", 'an overlap is about a "cursor", and this feed has none', "/sync/overlap")
        if isinstance(self.webhook, str) and not self.webhook.startswith(("http://", "https://")):
            yield Fault("bad-value", "a webhook is an http or https URL", "/sync/webhook")
        seen = set()
        for target in self.targets:
            if target.name in seen:
                yield Fault("conflict", f"another target is called {quote(target.name)}", target.place + "/name")
            seen.add(target.name)
            if target.auto and not target.template.is_asset:
                yield Fault("conflict", "auto maps columns to the attributes of assets", target.place + "/auto")
            yield from self._contradictions_of_enriching(target) if target.enrich else ()
        if self.has_latest and (self.is_stream or not issubclass(self.source_type, FileSource)):
            message = '"latest" is for files of records; in a change stream the last event wins anyway'
            yield Fault("conflict", message, "/sync/latest")
        for root in self.roots:
            if root.each and self.is_stream:
                message = 'in a change stream, "each" goes in a target nested under the row\'s own'
                yield Fault("conflict", message, root.place + "/each")

    def _contradictions_of_enriching(self, target: Target) -> Iterator[Fault]:
        assert target.enrich is not None
        if not target.enrich.expressions or len(target.key) > sum(map(len, target.enrich.expressions.values())):
            message = 'the placeholders in "enrich" are a target\'s key, so it needs some, and takes no "key"'
            yield Fault("conflict", message, target.place + "/enrich")
        if not target.template.is_asset or "syncAction" in target.template.fields:
            yield Fault("conflict", "a target that enriches only updates assets", target.place + "/set")

    def _unknown_references(self) -> Iterator[Fault]:
        keys = {target.name: len(target.key) for target in self.targets}
        for expression in (expression for target in self.targets for expression in target.expressions):
            for name, count in expression.references:
                if any(target.enrich for target in self.targets if target.name == name):
                    message = f"{quote(name)} only enriches, so its assets have no id of this feed's; give theirs"
                    yield Fault("bad-value", message, expression.where)
                elif name not in keys:
                    # It may be another feed's, for the same system.
                    if advice := did_you_mean(str(name), keys):
                        yield Fault("not-found", f"no target {quote(name)}{advice}", expression.where)
                elif keys[name] not in (0, count):
                    message = f"the key of {quote(name)} has {plural(keys[name], 'part')}, and ref() gives {count}"
                    yield Fault("bad-value", message, expression.where)


def _as_constant(value: Any) -> Any:
    """In a target's `set`, a single brace would start a placeholder."""
    if isinstance(value, dict):
        return {name: _as_constant(member) for name, member in value.items()}
    return value.replace("{", "{{").replace("}", "}}")


def overlap_of(setting: int | str | None) -> Overlap:
    return timedelta(**{_UNITS[setting[-1]]: min(int(setting[:-1]), 10**8)}) if isinstance(setting, str) else setting
