"""The catalog as a table that rebuilds it.

A resource is one row and a set of values one cell, so that any choice of rows and columns imports without loss.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from importer.kinds import ASSET, COMPLEX_RELATION, DOMAIN, KIND_NAMES, RESOURCE_KINDS
from importer.model import facts
from importer.model.entry import ASSET_TYPES, LEG_TYPES, RELATION_TYPES, ROLES, STATUSES
from importer.model.model import Model
from importer.model.values import MULTI_VALUE
from importer.readers.tables import vocabulary as v
from importer.readers.tables.cells import CLEAR, OVERFLOW
from importer.spool import Spool, chunked_by_size
from importer.store import names
from importer.store.rows import Mapping, Relation, Resource, size_of
from importer.store.store import Store
from importer.views.namer import references_of
from importer.views.selection import Selection
from importer.views.tables.cells import CellWriter
from importer.views.tables.headers import header_for
from importer.views.tables.stamps import AddressNamer, Stamper

ExportedRow = dict[str, str]
"""A row's cells by header."""

LONGEST_CELL = 32_767  # Excel's limit, in UTF-16 units
_PART = 16_000  # characters, each of at most two units
_REPEATED = 1024  # names of containers and related assets, which come up in row after row
_ALWAYS = (v.RESOURCE_TYPE, v.ID, v.NAME, v.ASSET_TYPE, v.DOMAIN, v.DOMAIN_TYPE, v.COMMUNITY, v.DESCRIPTION, v.TAGS)
_ALWAYS_OF_ASSETS = (v.ID, v.NAME, v.ASSET_TYPE, v.STATUS, v.DOMAIN, v.DOMAIN_TYPE, v.COMMUNITY, v.TAGS)
_FIRST = (
    *(v.RESOURCE_TYPE, v.NAME, v.DISPLAY_NAME, v.ASSET_TYPE, v.COMPLEX_TYPE, v.STATUS),
    *(v.DOMAIN, v.DOMAIN_ID, v.DOMAIN_TYPE, v.COMMUNITY, v.DESCRIPTION, v.LANGUAGE, v.TAGS),
)
_LAST = (v.SYSTEM, v.ENTITY, v.MAPPED_ID, v.URL, v.SYNC_DATE, v.ACTION, v.STAMP, v.ID)
_OF_RELATED = (v.NAME, v.DOMAIN, v.COMMUNITY, v.DOMAIN_ID)


@dataclass
class ExportedTable:
    headers: list[str]
    kinds: dict[str, str | None]
    """The kind of each attribute type, by header."""
    choices: dict[str, list[str]]
    """By header, the cells that a column takes, where there are only a few."""
    records: Spool[ExportedRow]


def export_table(store: Store, model: Model, selection: Selection, separator: str | None) -> ExportedTable:
    """Make the rows of an export, and the headers that they use. `separator` is None for a workbook."""
    rows, stamper = _RowWriter(store, model, separator, only_assets=selection.is_of_assets), Stamper(store, model)
    records: Spool[ExportedRow] = Spool(ExportedRow)
    used = {*_ALWAYS_OF_ASSETS, rows.prose_header(selection)} if selection.is_of_assets else {*_ALWAYS}

    def stamped_rows() -> Iterator[tuple[ExportedRow, str]]:
        for kind in [ASSET] if selection.is_of_assets else RESOURCE_KINDS:
            for resources in chunked_by_size(selection.resources(kind), size_of):
                yield from zip(rows.of_resources(resources), stamper.stamps(resources), strict=True)
        for mappings in () if selection.is_of_assets else chunked_by_size(selection.mappings(), size_of):
            yield from zip(rows.of_mappings(mappings), stamper.stamps(mappings), strict=True)

    most_parts = 0
    for record, stamp in stamped_rows():
        record[v.STAMP] = stamp
        used.update(record)
        most_parts = max(most_parts, _cut_long_cells(record))
        records.append(record)
    others = sorted(used - {*_FIRST, *_LAST}, key=rows.order.__getitem__)
    headers = [header for header in (*_FIRST, *others, *_LAST) if header in used]
    headers += [f"{OVERFLOW} {n}" for n in range(1, most_parts + 1)]
    choices = {header: rows.choices[header] for header in headers if header in rows.choices}
    return ExportedTable(headers, rows.kinds, choices, records)


class _RowWriter:
    def __init__(self, store: Store, model: Model, separator: str | None, *, only_assets: bool) -> None:
        self._store, self._model, self._vocabulary = store, model, v.Vocabulary(model)
        self._namer, self._only_assets = AddressNamer(store, model), only_assets
        words = (word for entry in model.entries.values() for word in (entry.name, *(entry.allowed_values or ())))
        listlike = {name for name in (*names.unusual_names(store), *words) if ", " in name or "; " in name}
        self._writer = CellWriter(separator, listlike)
        self._header, self._owner = cache(self._header_of), cache(self._owner_of)
        self._word = cache(lambda pk: self._writer.values([model[pk].name]))
        self._name, self._names = lru_cache(_REPEATED)(self._writer.name), lru_cache(_REPEATED)(self._writer.names)
        self.order: dict[str, tuple[int, str, int]] = {}
        """The sort key of each header: attributes, then roles, then relations."""
        self.kinds: dict[str, str | None] = {}
        self.choices = {
            header: sorted(self._word(entry.pk) for entry in model.section(section))
            for header, section in ((v.STATUS, STATUSES), (v.ASSET_TYPE, ASSET_TYPES))
        }

    def prose_header(self, selection: Selection) -> str:
        """The column in which to say what an asset is, even if none says it yet."""
        type = selection.type or (selection.container and self._model[selection.container.type])
        is_of_terms = type and type.name in ("Glossary", "Business Term", "Acronym")
        definition = self._vocabulary.meaning("Definition")
        attribute = definition and definition.attribute
        return self._header(attribute.pk) if is_of_terms and attribute else v.DESCRIPTION

    def of_resources(self, resources: list[Resource]) -> Iterator[ExportedRow]:
        """The rows of some resources. Each relation stands once, in the row of its source."""
        related: dict[int, dict[int, set[int]]] = {resource.pk: {} for resource in resources}
        for relation in self._store.find(Relation, "source", [one.pk for one in resources if one.kind == ASSET]):
            related[relation.source].setdefault(relation.type, set()).add(relation.target)
        targets = [pk for sets in related.values() for pks in sets.values() for pk in pks]
        self._namer.load([*targets, *(pk for resource in resources for pk in references_of(resource))])
        return (self._of_resource(resource, related[resource.pk]) for resource in resources)

    def _of_resource(self, resource: Resource, related: dict[int, set[int]]) -> ExportedRow:
        stored = facts.decode(resource.facts)
        record = {header: self._name(text) for header, text in self._address(resource).items() if text}
        record[v.ID] = resource.uuid
        if resource.display_name:
            record[v.DISPLAY_NAME] = self._writer.values([resource.display_name])
        if self._only_assets:  # no row is about the domain, so each says how to make it
            domain = self._namer[resource.parent]
            record |= {v.DOMAIN_TYPE: self._word(domain.type)} if domain.parent else {}
        else:
            record[v.RESOURCE_TYPE] = KIND_NAMES[resource.kind]
        if resource.type:
            field = {DOMAIN: v.DOMAIN_TYPE, ASSET: v.ASSET_TYPE, COMPLEX_RELATION: v.COMPLEX_TYPE}[resource.kind]
            record[field] = self._word(resource.type)
        if resource.status:
            record[v.STATUS] = self._word(resource.status)
        for key, values in stored.items():
            record |= self._fact(key, values)
        for type, pks in (related | facts.legs_in(stored)).items():
            record |= self._related(type, pks)
        return record

    def _address(self, resource: Resource) -> dict[str, str]:
        """The cells that name a resource and its container."""
        if not resource.parent:
            return {v.NAME: resource.name}
        parent = self._namer[resource.parent]
        if resource.kind != ASSET:
            return {v.NAME: resource.name, v.COMMUNITY: parent.name}
        domain = self._namer.identifier(parent)
        community = domain.get("community", {}).get("name", "")
        return {v.NAME: resource.name, v.DOMAIN: parent.name, v.COMMUNITY: community, v.DOMAIN_ID: domain.get("id", "")}

    def _fact(self, key: str, values: list[str]) -> ExportedRow:
        writer, pk = self._writer, facts.entry_of(key)
        if key[0] == facts.ATTRIBUTE:
            kind = self._model[pk].kind
            return {self._header(pk): writer.listed(values) if kind == MULTI_VALUE else writer.values(values, kind)}
        if key[0] == facts.OWNERS:
            return {self._header(pk): writer.listed(sorted(self._owner(int(owner)) for owner in values))}
        if key == facts.TAGS:
            return {v.TAGS: writer.listed(values)}
        field = {facts.DESCRIPTION: v.DESCRIPTION, facts.LANGUAGE: v.LANGUAGE}.get(key)
        return {field: writer.values(values)} if field else {}

    def _related(self, type: int, pks: set[int]) -> ExportedRow:
        addresses = [self._address(self._namer[pk]) for pk in pks]
        columns = zip(*sorted([address.get(field, "") for field in _OF_RELATED] for address in addresses), strict=True)
        cells = {}
        for field, values in zip(_OF_RELATED, columns, strict=True):
            if any(values):
                # One domain stands for all, so that another name can simply be added to the list.
                is_shared = field != v.NAME and len(set(values)) == 1
                cells[f"{self._header(type)} > {field}"] = self._names(values[:1] if is_shared else values)
        return cells

    def _header_of(self, pk: int) -> str:
        entry = self._model[pk]
        header = header_for(self._vocabulary, entry)
        if entry.section in (RELATION_TYPES, LEG_TYPES):
            self.order |= {f"{header} > {field}": (2, header, n) for n, field in enumerate(_OF_RELATED)}
        elif entry.section == ROLES:
            self.order[header] = (1, header, 0)
        else:
            self.order[header], self.kinds[header] = (0, header, 0), entry.kind
            if entry.kind == "boolean":
                self.choices[header] = ["true", "false", CLEAR]
            elif entry.allowed_values:
                write = self._writer.listed if entry.kind == MULTI_VALUE else self._writer.values
                self.choices[header] = [*(write([value]) for value in entry.allowed_values), CLEAR]
        return header

    def _owner_of(self, pk: int) -> str:
        """A user's or group's name, unless another has it too."""
        entry = self._model[pk]
        return entry.name if len(self._vocabulary.owners(entry.name)) == 1 else entry.id

    def of_mappings(self, mappings: list[Mapping]) -> Iterator[ExportedRow]:
        self._namer.load(mapping.resource for mapping in mappings)
        for mapping in mappings:
            texts = {
                v.RESOURCE_TYPE: "Mapping",
                v.SYSTEM: mapping.system,
                v.ENTITY: mapping.entity,
                v.MAPPED_ID: self._namer[mapping.resource].uuid if mapping.resource else "",
                v.URL: mapping.url,
                v.DESCRIPTION: mapping.description,
                v.SYNC_DATE: str(mapping.last_sync_date),
                v.ACTION: mapping.sync_action,
            }
            yield {header: self._writer.values([text]) for header, text in texts.items() if text}


def _cut_long_cells(record: ExportedRow) -> int:
    """Moves what no spreadsheet's cell can hold to the Overflow columns, and returns how many that takes."""
    count = 0
    for header, cell in [item for item in record.items() if len(item[1]) > _PART]:
        if len(cell.encode("utf-16-le")) > 2 * LONGEST_CELL:
            first = count + 1
            for count, start in enumerate(range(0, len(cell), _PART), first):
                record[f"{OVERFLOW} {count}"] = f"|{cell[start : start + _PART]}|"
            record[header] = f"[long {first}-{count}]"
    return count
