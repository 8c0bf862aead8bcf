"""A file or folder of OpenLineage events."""

import json
import re
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import ClassVar

import msgspec
import yaml

from importer.feeds.expressions.expression import Data
from importer.feeds.plugin import Address, Draft, FileSource, Record
from importer.feeds.sources.long_names import shortened
from importer.feeds.sources.openlineage.files import events_in, files_in, may_hold_events
from importer.feeds.sources.openlineage.history import NO_JOB, JobHistory
from importer.feeds.sources.openlineage.records import Records
from importer.feeds.sources.openlineage.runs import is_in_the_future
from importer.readers.lineage_events import Event
from importer.report.wording import listing, plural, quote
from importer.spool import scratch

_SIGNS = re.compile(r'"(eventTime|eventType|runId|namespace)"\s*:|(openlineage)\.io/spec')
_decode = msgspec.json.Decoder(Event).decode


class OpenLineageSource(FileSource):
    schema = Path(__file__).with_name("openlineage.schema.json")
    is_stream = True
    sync_defaults: ClassVar[Data] = {"edits": "keep", "match": True, "precedence": -2}
    domain_type = "Technology Asset Domain"
    fixed_fields_note = "The jobs, datasets and columns of completed runs become assets, with their lineage."

    @classmethod
    def recognize(cls, address: Address) -> Draft | None:
        files = islice(filter(may_hold_events, files_in(address.path)), 5) if address.path.is_dir() else ()
        if not address.records and any(map(_looks_like_events, [address, *(Address(str(file)) for file in files)])):
            return Draft({"path": str(address.path)}, "openlineage", "upsert")
        return None

    @classmethod
    def standard_targets(cls, domain: Data) -> list[Data]:
        document = yaml.safe_load(Path(__file__).with_name("targets.yaml").read_bytes())
        document["domain"].update(domain)
        _, database, _, dataset = document["targets"]
        database["set"]["community"] = domain.get("community", database["set"]["community"])
        for fields in (dataset["set"], dataset["targets"][0]["set"]):
            fields["domain"] = fields["domain"].replace("OWN_DOMAIN", _as_expression(domain))
        return list(document["targets"])

    def records(self) -> Iterator[Record]:
        records = Records(self.memory, self.databases, self.own_domain)
        for key, rows in groupby(self._events_by_run(), itemgetter(0)):
            job = JobHistory(self.memory, key, self.settings.get("namespaces", {}))
            for run, of_run in groupby(rows, itemgetter(1)):
                events = (_decode(event) for _, _, event in of_run)
                if run:
                    job.add_run(run, events)
                else:
                    job.add_static(events)
            job.save()
            if job.has_completed:
                records.note_datasets(job)
                if key != NO_JOB:
                    yield records.of_job(job, *msgspec.json.decode(key))
        yield from records.of_datasets()

    def _events_by_run(self) -> Iterator[tuple[str, str, bytes]]:
        """Sorted on disk, so that one job is in memory at a time."""
        rows = ((_job_key(event), event.run_id, msgspec.json.encode(event)) for event in self._events())
        events = scratch(self, "CREATE TABLE events (job TEXT, run TEXT, event BLOB)")
        events.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)
        return events.execute("SELECT * FROM events ORDER BY job, run, event")

    def _events(self) -> Iterator[Event]:
        given = self.settings["path"]
        names = [given]
        if self.path.is_dir():
            files = {str(given / file.relative_to(self.path)): may_hold_events(file) for file in files_in(self.path)}
            names = [name for name, is_read in files.items() if is_read]
            if others := [quote(name) for name, is_read in files.items() if not is_read]:
                self.warn(
                    f"not read, since not named like JSON: {plural(len(others), 'file')}: {listing(others, most=3)}"
                )
        ahead: set[str] = set()
        for self.file in names:  # so that a problem names the file
            for event in events_in(self.file, self.folder):
                if is_in_the_future(event) and (name := (event.job or event.dataset)) and name.name not in ahead:
                    ahead.add(name.name)
                    self.warn(
                        f"an event of {quote(name.name)} is dated in the future, {quote(event.event_time)}, so it"
                        " counts as older than all others; check the producer's clock"
                    )
                yield event
        self.file = given


def _job_key(event: Event) -> str:
    if event.job is None:
        return NO_JOB
    return msgspec.json.encode([shortened(event.job.namespace, 200), shortened(event.job.name, 1000)]).decode()


def _looks_like_events(address: Address) -> bool:
    """By the start of the text, which in an array or an indented event is no whole value."""
    signs = {match[1] or match[2] for match in _SIGNS.finditer(address.text)} if address.is_json else set()
    return "eventTime" in signs and ("openlineage" in signs or ("namespace" in signs and len(signs) > 2))


def _as_expression(constant: Data | str) -> str:
    """JMESPath for a constant of a target's `set`, where braces are doubled."""
    if isinstance(constant, dict):
        return "{" + ", ".join(f"{name}: {_as_expression(value)}" for name, value in constant.items()) + "}"
    text = json.dumps(constant.replace("{{", "{").replace("}}", "}"), ensure_ascii=False)
    return "`" + text.replace("`", "\\u0060") + "`"
