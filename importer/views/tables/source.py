"""A table as the input of a job: its names are read as the catalog has them, and of an export only the edits count."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from typing import Any

from pyroaring import BitMap64

from importer.errors import InputError
from importer.model.entry import ASSET_TYPES
from importer.model.loading import Document
from importer.model.model import Model
from importer.readers.source import Source
from importer.readers.tables.cells import TYPED_SEPARATORS
from importer.readers.tables.inference.commands import LEVEL_TYPES
from importer.readers.tables.names import KnownNames, tidy
from importer.readers.tables.table import Table
from importer.readers.tables.vocabulary import Vocabulary, fold
from importer.report.problem import Problem
from importer.store import names
from importer.store.rows import Resource, name_key
from importer.store.store import Store


class TableInput:
    def __init__(
        self, table: Table, store: Store, *, is_sync: bool, names_beside: Callable[[Model], set[str]] | None
    ) -> None:
        """`names_beside` gives the names in the table's folder that look like lists."""
        self._table, self._store, self._is_sync, self._names_beside = table, store, is_sync, names_beside
        self.origin = table.origin
        self._export: Source | None = None

    def before_folder(self, model: Model) -> None:
        """Compare an export now, or the changes of the folder's other files would pass for the catalog's."""
        from importer.views.tables.edits import EditedExport

        self._export = None
        if self._table.is_export(model) and isinstance(source := self.ready(model), EditedExport):
            with suppress(InputError):  # reading it reports that
                source.compare(model)
                self._export = source

    def ready(self, model: Model) -> Source:
        if self._export:
            return self._export
        known = known_names(self._store)
        if self._names_beside:
            known = replace(known, listlike={*known.listlike, *self._names_beside(model)})
        if not self._is_sync:  # a sync has its own rules for people's edits
            known = replace(known, customized=_customized(self._store, model))
        self._table = self._table.with_known_names(known)
        if names.has_own_resources(self._store) and self._table.is_export(model):
            from importer.views.tables.edits import EditedExport

            return EditedExport(self._table, self._store)
        return self._table

    def read(self, model: Model, problems: list[Problem]) -> Iterator[Any]:
        return self.ready(model).read(model, problems)

    def fraction_read(self) -> float:
        return self._table.fraction_read()

    def locate(self, model: Model, problems: list[Problem]) -> None:
        self._table.locate(model, problems)

    def rows_of(self, model: Model, commands: BitMap64) -> BitMap64:
        return self._table.rows_of(model, commands)


def known_names(store: Store) -> KnownNames:
    unusual = list(names.unusual_names(store))
    listlike = {name for name in unusual if any(separator in name for separator in TYPED_SEPARATORS)}
    spellings = {name: name for name in unusual if tidy(name) != name}
    tidied = {tidy(name): name for name in sorted(spellings)}
    stored = {name for (name,) in store.pluck(Resource, "name_key", set(map(name_key, tidied)), "name")}
    spellings |= {name: spelling for name, spelling in tidied.items() if name not in stored}
    return KnownNames(listlike, spellings, set(names.domain_names(store)))


def _customized(store: Store, model: Model) -> dict[str, list[tuple[str, str, str | None]]]:
    types = [entry.pk for id in LEVEL_TYPES.values() for entry in model.spelled(ASSET_TYPES, "id", id)]
    domains, found = names.domains(store), defaultdict(list)
    for name, domain in names.customized(store, types):
        found[name].append(domains[domain])
    return found


def new_attribute_types(tables: list[Table], model: Model) -> Document:
    """A model file for those of their `new_attributes` that no header would find yet."""
    wanted = {fold(name): name for table in tables for name in table.options.new_attributes}
    new = list(filterfalse(Vocabulary(model).meaning, wanted.values())) if wanted else []
    return {"attributeTypes": [{"name": name, "kind": "string"} for name in new]} if new else {}
