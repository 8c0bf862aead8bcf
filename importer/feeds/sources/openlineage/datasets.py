"""A dataset as all the jobs that mention it see it."""

from collections.abc import Iterator
from urllib.parse import quote

from importer.feeds.sources.openlineage.facets import Column
from importer.feeds.sources.openlineage.history import NO_JOB, Mention, Stamp, Stated, latest, value_of


class KnownDataset:
    def __init__(self, mentions: dict[str, Mention]) -> None:
        self._mentions = list(mentions.values())
        self._declared = mentions[NO_JOB].written_columns if NO_JOB in mentions else None
        self.name = min(mention.dataset for mention in self._mentions)
        self.description = value_of(latest(one.description for one in self._mentions))
        self.owners = value_of(latest(one.owners for one in self._mentions))
        self.location = value_of(latest(one.location for one in self._mentions))
        self.is_view = value_of(latest(one.is_view for one in self._mentions)) or False
        is_used = any(one.is_used for one in self._mentions)
        self.is_dropped = not is_used and (value_of(latest(one.is_dropped for one in self._mentions)) or False)
        self.columns: dict[str, Column] = {}
        """By id. That leaves out the letter case, so a column keeps its asset when its spelling changes."""
        self._ids: dict[str, str] = {}
        self._add_listed_columns()
        self._add_traced_columns()

    def id_of(self, column: str) -> str | None:
        """By its exact name, or else in any letter case."""
        id = self._ids.get(column) or self._id(column.casefold())
        return id if id in self.columns else None

    def lineage(self) -> Iterator[tuple[str, str, str]]:
        """That of all its writers together: a column's id, and the dataset and name of one that it comes from."""
        for column, sources in (pair for mention in self._mentions for pair in mention.lineage.items()):
            if id := self.id_of(column):
                yield from ((id, *source) for source in sources)

    def _add_listed_columns(self) -> None:
        """Where schemas differ on a column, a writer's goes before a reader's, and then the latest."""
        dropped = self._dropped()
        for schemas in ([one.written_columns for one in self._mentions], [one.read_columns for one in self._mentions]):
            for schema in sorted(filter(None, schemas), key=lambda schema: schema.stamp, reverse=True):
                known = {name.casefold() for name in self._ids}
                for column in sorted(schema.value, key=lambda column: column.name, reverse=True):
                    folded = column.name.casefold()
                    if folded not in known and schema.stamp >= dropped.get(folded, schema.stamp):
                        self._add(column)

    def _dropped(self) -> dict[str, Stamp]:
        """When each column was last found missing: by a writer that once listed it, or by a DatasetEvent.

        Merely not listing a column shows nothing, since many producers list only those that they know or use.
        """
        schemas = [schema for one in self._mentions for schema in (one.written_columns, one.read_columns) if schema]
        witnesses: list[tuple[Stated[list[Column]] | None, set[str]]] = [
            *((one.written_columns, one.ever_written) for one in self._mentions),
            (self._declared, {column.name for schema in schemas for column in schema.value if self._declared}),
        ]
        dropped: dict[str, Stamp] = {}
        for schema, expected in witnesses:
            if schema:
                for name in {name.casefold() for name in expected} - {one.name.casefold() for one in schema.value}:
                    dropped[name] = max(schema.stamp, dropped.get(name, schema.stamp))
        return dropped

    def _add_traced_columns(self) -> None:
        """Lineage needs both its ends. Without any schema, it is also all that is known of the columns."""
        has_schema = any(one.written_columns or one.read_columns for one in self._mentions)
        for name in sorted(
            {name for one in self._mentions for name in (one.traced if has_schema else one.ever_traced)}
        ):
            if not self.id_of(name):
                self._add(Column(name))

    def _add(self, column: Column) -> None:
        if column.name not in self._ids:
            id = self._id(column.name.casefold())
            id = self._ids[column.name] = f"{self._id(column.name)}!" if id in self.columns else id
            self.columns[id] = column

    def _id(self, name: str) -> str:
        return f"{self.name.uri}#{quote(name, safe='')}"
