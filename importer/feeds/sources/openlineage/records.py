"""The records for the jobs and datasets that some events concern."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import count

from importer.feeds.expressions.expression import Data
from importer.feeds.plugin import DatabaseName, Record, full_name
from importer.feeds.plugin.memory import Memory
from importer.feeds.plugin.records import ChangeEvent
from importer.feeds.sources.long_names import shortened
from importer.feeds.sources.openlineage.datasets import KnownDataset
from importer.feeds.sources.openlineage.history import JobHistory, mentions_of, value_of


class Records:
    """A record refers only to others of the same read, so a run never depends on an asset that someone deleted."""

    def __init__(self, memory: Memory, databases: dict[str, DatabaseName], own_domain: str) -> None:
        """`databases` gets the database of each domain that the records name. None may take `own_domain` over."""
        self._databases, self._own_domain = databases, own_domain
        self._memory, self._rows = memory, count(1)
        self._mentioned: set[str] = set()
        self._rewritten: set[str] = set()
        self._dataset = lru_cache(maxsize=256)(self._load)

    def note_datasets(self, job: JobHistory) -> None:
        self._mentioned.update(job.mentions)
        self._rewritten |= job.rewritten & job.mentions.keys()

    def of_job(self, job: JobHistory, namespace: str, name: str) -> Record:
        data = {
            "kind": "job",
            "namespace": namespace,
            "name": name,
            "fullName": self._unique_name("job", name, namespace),
            "description": value_of(job.facts.description),
            "owners": value_of(job.facts.owners),
            "inputs": sorted(job.facts.reads & job.mentions.keys()),
            "outputs": sorted(job.facts.writes.keys() & job.mentions.keys()),
            "database": None,  # targets look for these in every record, and a read may have jobs alone
            "isDropped": False,
        }
        return Record(data, next(self._rows))

    def of_datasets(self) -> Iterator[Record]:
        """Once all jobs are saved. Those that were only read leave their column lineage as it is stored."""
        for uri in sorted(self._rewritten):
            if dataset := self._dataset(uri):
                yield Record(self._data(dataset, self._sources(dataset)), next(self._rows))
        for uri in sorted(self._mentioned - self._rewritten):
            if dataset := self._dataset(uri):
                data = self._data(dataset, {})
                yield Record(data, next(self._rows), change=ChangeEvent(), unavailable=("columns.sources",))

    def _sources(self, dataset: KnownDataset) -> dict[str, set[str]]:
        sources = defaultdict(set)
        for id, uri, column in sorted(dataset.lineage(), key=lambda edge: edge[1]):
            if (upstream := self._dataset(uri)) and (source := upstream.id_of(column)) and source != id:
                sources[id].add(source)
                self._mentioned.add(uri)
        return sources

    def _data(self, dataset: KnownDataset, sources: dict[str, set[str]]) -> Data:
        namespace, uri, table = dataset.name.namespace, dataset.name.uri, dataset.name.table
        database, schema, name = table or (None, None, dataset.name.name)
        domain = None
        if database:
            is_free = database != self._own_domain
            unique = self._unique_name("database", database, namespace) if is_free else f"{database} ({namespace})"
            domain = shortened(unique, 255)
            self._databases[domain] = DatabaseName(database, dataset.name.host)
        return {
            "kind": "dataset",
            "id": uri,
            "namespace": namespace,
            "database": database,
            "domain": domain,
            "schema": schema,
            "name": name,
            "fullName": full_name(*table[1:]) if table else uri,
            "isView": dataset.is_view,
            "isDropped": dataset.is_dropped,
            "location": dataset.location,
            "description": dataset.description,
            "owners": dataset.owners,
            "columns": [
                {
                    "id": id,
                    "name": column.name,
                    "fullName": full_name(*table[1:], column.name) if table else f"{uri}#{column.name}",
                    "type": column.type,
                    "description": column.description,
                    "position": column.position,
                    "sources": sorted(sources.get(id, ())),
                }
                for id, column in sorted(dataset.columns.items(), key=lambda item: item[1].position or 0)
            ],
        }

    def _unique_name(self, kind: str, name: str, namespace: str) -> str:
        """The first namespace to use a name has it. In any other, the name is followed by that namespace."""
        subject = f"name of {kind} {name}"
        if (first := self._memory.get(subject, "namespace")) is None:
            self._memory.put(subject, "namespace", first := namespace)
        return name if first == namespace else f"{name} ({namespace})"

    def _load(self, uri: str) -> KnownDataset | None:
        """None if the job that told of it has been undone."""
        return KnownDataset(mentions) if (mentions := mentions_of(self._memory, uri)) else None
