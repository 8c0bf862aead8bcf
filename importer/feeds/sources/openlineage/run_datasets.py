"""The datasets of one run, and its column lineage checked against them.

Airflow and dbt get column lineage from a SQL parser that does not know the tables. It spells names as the query does,
takes a CTE for a table, and guesses which side of a join has a column. The run's own datasets are more reliable.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from importer.feeds.sources.openlineage import facets
from importer.feeds.sources.openlineage.naming import DatasetName, dataset_name
from importer.feeds.sources.openlineage.runs import Run
from importer.readers.lineage_events import Dataset, Named


class RunDatasets:
    def __init__(self, run: Run, aliases: Mapping[str, str]) -> None:
        self._aliases = aliases
        self.inputs = [one for _, one in sorted(run.inputs.items())]
        self.outputs = [one for _, one in sorted(run.outputs.items())]
        self.other_names: dict[str, DatasetName] = {}
        """By a URI that only stands for it: the table that a path holds, or that column lineage spells otherwise."""
        self._columns: dict[str, set[str]] = {}
        """By URI, in lower case. It is empty if the run does not know them all."""
        self._follow_symlinks()
        for one in (*self.inputs, *self.outputs):
            name = self.name(one)
            listed = facets.columns(facets.of(one), name) or []
            is_whole = all(column.type for column in listed)  # without types, dbt lists only the documented ones
            self._columns.setdefault(name.uri, set()).update(column.name.casefold() for column in listed if is_whole)
        self._match_spellings()

    def given_name(self, named: Named) -> DatasetName:
        return dataset_name(named.namespace, named.name, self._aliases)

    def name(self, named: Named) -> DatasetName:
        given = self.given_name(named)
        return self.other_names.get(given.uri, given)

    def lineage(self, output: Dataset) -> Iterator[tuple[str, list[tuple[DatasetName, str]]]]:
        """Each of its columns, with the dataset and name of those that it comes from."""
        name = self.name(output)
        for column, fields in facets.column_lineage(facets.of(output)):
            if self._may_have(name, column := name.column(column)):
                sources = ((source := self.name(field), source.column(field.field)) for field in fields)
                yield column, [one for one in sources if self._may_have(*one) and not self._is_cte(one[0], name)]

    def _follow_symlinks(self) -> None:
        for one in (*self.inputs, *self.outputs):
            path, link = self.given_name(one), facets.table_link(facets.of(one))
            if link and not path.table and (table := self.given_name(link)).uri != path.uri:
                self.other_names[path.uri] = table

    def _match_spellings(self) -> None:
        """A source that is none of the run's datasets may be one of its tables, in other case or with no database."""
        tables = defaultdict[tuple[str, ...], dict[str, DatasetName]](dict)
        for name in map(self.name, (*self.inputs, *self.outputs)):
            if name.table:
                database, schema, table = map(str.casefold, name.table)
                for level in (database, schema):
                    tables[name.namespace, level, schema, table][name.uri] = name
        traced = (fields for one in self.outputs for _, fields in facets.column_lineage(facets.of(one)))
        for source in {self.name(field) for fields in traced for field in fields}:
            if source.table and source.uri not in self._columns:
                alike = tables[source.namespace, *map(str.casefold, source.table)]
                if len(alike) == 1:
                    [self.other_names[source.uri]] = alike.values()

    def _may_have(self, dataset: DatasetName, column: str) -> bool:
        """A nested field counts if its parent is listed."""
        listed, column = self._columns.get(dataset.uri), column.casefold()
        return not listed or column in listed or column.partition(".")[0] in listed

    def _is_cte(self, source: DatasetName, output: DatasetName) -> bool:
        is_bare = source.namespace == output.namespace and not {".", "/"} & set(source.name)
        return is_bare and output.table is not None and source.uri not in self._columns
