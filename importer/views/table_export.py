"""The catalog as a table that rebuilds it.

A resource is one row and a set of values one cell, so that any choice of rows and columns imports without loss.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from importer.kinds import ASSET, COMPLEX_RELATION, DOMAIN, KIND_NAMES, RESOURCE_KINDS
from importer.model import facts
from importer.model.entry import LEG_TYPES, RELATION_TYPES, ROLES
from importer.model.model import Model
from importer.model.values import MULTI_VALUE
from importer.readers.tables import vocabulary as v
from importer.readers.tables.cells import OVERFLOW
from importer.spool import Spool, chunked
from importer.store import queries
from importer.store.rows import Mapping, Relation, Resource
from importer.store.store import Store
from importer.views import table_headers
from importer.views.namer import Namer, references_of
from importer.views.selection import Selection
from importer.views.table_cells import Speller

Record = dict[str, str]
"""A row's cells by header."""

LONGEST_CELL = 32_767  # Excel's limit, in UTF-16 units
_PART = 16_000  # characters, each of at most two units
_ALWAYS = (v.RESOURCE_TYPE, v.ID, v.NAME, v.ASSET_TYPE, v.DOMAIN, v.DOMAIN_TYPE, v.COMMUNITY, v.DESCRIPTION, v.TAGS)
_FIRST = (
    *(v.RESOURCE_TYPE, v.NAME, v.DISPLAY_NAME, v.ASSET_TYPE, v.COMPLEX_TYPE, v.STATUS),
    *(v.DOMAIN, v.DOMAIN_ID, v.DOMAIN_TYPE, v.COMMUNITY, v.DESCRIPTION, v.LANGUAGE, v.TAGS),
)
_LAST = (v.SYSTEM, v.ENTITY, v.MAPPED_ID, v.URL, v.SYNC_DATE, v.ACTION, v.ID)
_OF_RELATED = (v.NAME, v.DOMAIN, v.COMMUNITY, v.DOMAIN_ID)


@dataclass
class ExportedTable:
    headers: list[str]
    kinds: dict[str, str | None]
    """Of the attribute types, by header."""
    records: Spool[Record]


def export_table(store: Store, model: Model, community: Resource | None, separator: str | None) -> ExportedTable:
    """`separator` is None for a workbook."""
    rows = _Rows(store, model, separator)
    selection = Selection(store, community)
    records: Spool[Record] = Spool(Record)
    used: set[str] = set(_ALWAYS)

    def all_records() -> Iterator[Record]:
        for kind in RESOURCE_KINDS:
            for resources in chunked(selection.resources(kind)):
                yield from rows.of_resources(resources)
        for part in chunked(selection.mappings()):
            yield from rows.of_mappings(part)

    most_parts = 0
    for record in all_records():
        used.update(record)
        most_parts = max(most_parts, _cut_long_cells(record))
        records.append(record)
    others = sorted(used - {*_FIRST, *_LAST}, key=rows.order.__getitem__)
    headers = [header for header in (*_FIRST, *others, *_LAST) if header in used]
    return ExportedTable(headers + [f"{OVERFLOW} {n}" for n in range(1, most_parts + 1)], rows.kinds, records)


class _Rows:
    def __init__(self, store: Store, model: Model, separator: str | None) -> None:
        self._store, self._model, self._vocabulary = store, model, v.Vocabulary(model)
        self._namer = Namer(store, model)
        self._domain_names = Counter(domain.name for domain in queries.in_name_order(store, DOMAIN))
        names = {row.name for row in queries.in_name_order(store, ASSET) if ", " in row.name or "; " in row.name}
        self._speller = Speller(separator, names)
        self._header, self._owner = cache(self._header_of), cache(self._owner_of)
        self._word = cache(lambda pk: self._speller.values([model[pk].name]))
        self.order: dict[str, tuple[int, str, int]] = {}
        """Attributes, then roles, then relations."""
        self.kinds: dict[str, str | None] = {}

    def of_resources(self, resources: list[Resource]) -> Iterator[Record]:
        """Each relation stands once, on its source."""
        related: dict[int, dict[int, set[int]]] = {resource.pk: {} for resource in resources}
        for relation in self._store.find(Relation, "source", [one.pk for one in resources if one.kind == ASSET]):
            related[relation.source].setdefault(relation.type, set()).add(relation.target)
        targets = [pk for sets in related.values() for pks in sets.values() for pk in pks]
        self._namer.load([*targets, *(pk for resource in resources for pk in references_of(resource))])
        return (self._of_resource(resource, related[resource.pk]) for resource in resources)

    def _of_resource(self, resource: Resource, related: dict[int, set[int]]) -> Record:
        stored = facts.decode(resource.facts)
        texts = self._address(resource) | {v.DISPLAY_NAME: resource.display_name}
        record = {header: self._speller.values([text]) for header, text in texts.items() if text}
        record |= {v.RESOURCE_TYPE: KIND_NAMES[resource.kind], v.ID: resource.uuid}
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
        """Its name, and its container's."""
        if not resource.parent:
            return {v.NAME: resource.name}
        parent = self._namer[resource.parent]
        if resource.kind != ASSET:
            return {v.NAME: resource.name, v.COMMUNITY: parent.name}
        if parent.parent:
            return {v.NAME: resource.name, v.DOMAIN: parent.name, v.COMMUNITY: self._namer[parent.parent].name}
        # Some built-in domains have no known community.
        is_unique = self._domain_names[parent.name] == 1
        return {v.NAME: resource.name, v.DOMAIN: parent.name} | ({} if is_unique else {v.DOMAIN_ID: parent.uuid})

    def _fact(self, key: str, values: list[str]) -> Record:
        speller, pk = self._speller, facts.entry_of(key)
        if key[0] == facts.ATTRIBUTE:
            kind = self._model[pk].kind
            return {self._header(pk): speller.listed(values) if kind == MULTI_VALUE else speller.values(values, kind)}
        if key[0] == facts.OWNERS:
            return {self._header(pk): speller.listed(sorted(self._owner(int(owner)) for owner in values))}
        if key == facts.TAGS:
            return {v.TAGS: speller.listed(values)}
        field = {facts.DESCRIPTION: v.DESCRIPTION, facts.LANGUAGE: v.LANGUAGE}.get(key)
        return {field: speller.values(values)} if field else {}

    def _related(self, type: int, pks: set[int]) -> Record:
        addresses = [self._address(self._namer[pk]) for pk in pks]
        columns = zip(*sorted([address.get(field, "") for field in _OF_RELATED] for address in addresses), strict=True)
        return {
            # One domain stands for all, so that another name can simply be added to the list.
            f"{self._header(type)} > {field}": self._speller.listed(
                values[:1] if field != v.NAME and len(set(values)) == 1 else values
            )
            for field, values in zip(_OF_RELATED, columns, strict=True)
            if any(values)
        }

    def _header_of(self, pk: int) -> str:
        entry = self._model[pk]
        if entry.section in (RELATION_TYPES, LEG_TYPES):
            name = table_headers.leg_header if entry.section == LEG_TYPES else table_headers.relation_header
            header = name(self._vocabulary, entry)
            self.order |= {f"{header} > {field}": (2, header, n) for n, field in enumerate(_OF_RELATED)}
        elif entry.section == ROLES:
            header = table_headers.role_header(self._vocabulary, entry)
            self.order[header] = (1, header, 0)
        else:
            header = table_headers.attribute_header(self._vocabulary, entry)
            self.order[header], self.kinds[header] = (0, header, 0), entry.kind
        return header

    def _owner_of(self, pk: int) -> str:
        """A user's or group's name, unless another has it too."""
        entry = self._model[pk]
        return entry.name if len(self._vocabulary.owners(entry.name)) == 1 else entry.id

    def of_mappings(self, mappings: list[Mapping]) -> Iterator[Record]:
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
            yield {header: self._speller.values([text]) for header, text in texts.items() if text}


def _cut_long_cells(record: Record) -> int:
    """Moves what no spreadsheet's cell can hold to the Overflow columns, and returns how many that takes."""
    count = 0
    for header, cell in [item for item in record.items() if len(item[1]) > _PART]:
        if len(cell.encode("utf-16-le")) > 2 * LONGEST_CELL:
            first = count + 1
            for count, start in enumerate(range(0, len(cell), _PART), first):
                record[f"{OVERFLOW} {count}"] = f"|{cell[start : start + _PART]}|"
            record[header] = f"[long {first}-{count}]"
    return count
