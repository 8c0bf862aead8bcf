"""The catalog as a table that rebuilds it.

A resource is one row and a set of values one cell, so that any choice of rows and columns imports without loss.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from importer.kinds import ASSET, COMPLEX_RELATION, DOMAIN, KIND_NAMES, RESOURCE_KINDS
from importer.model import facts
from importer.model.entry import ASSET_TYPES, LEG_TYPES, RELATION_TYPES, ROLES, STATUSES
from importer.model.model import Model
from importer.model.values import MULTI_VALUE
from importer.readers.tables import vocabulary as v
from importer.readers.tables.cells import CLEAR, OVERFLOW
from importer.spool import Spool, chunked_by_size
from importer.store import names
from importer.store.rows import Mapping, Resource, size_of
from importer.store.store import Store
from importer.views.selection import Selection
from importer.views.tables import stamps
from importer.views.tables.cells import CellWriter
from importer.views.tables.headers import header_for
from importer.views.tables.stamps import Cells, Stamper, cell_digest, stamp_text
from importer.views.tables.stored import DISPLAY_NAME, StoredCells

ExportedRow = dict[str, str]
"""A row's cells by header."""
_Part = tuple[ExportedRow, list[bytes]]
"""Some cells of a row, and their digests."""

LONGEST_CELL = 32_767  # Excel's limit, in UTF-16 units
_OVERFLOW_LENGTH = 16_000  # characters, each of at most two units
_ALWAYS = (v.RESOURCE_TYPE, v.ID, v.NAME, v.ASSET_TYPE, v.DOMAIN, v.DOMAIN_TYPE, v.COMMUNITY, v.DESCRIPTION, v.TAGS)
_ALWAYS_OF_ASSETS = (v.ID, v.NAME, v.ASSET_TYPE, v.STATUS, v.DOMAIN, v.DOMAIN_TYPE, v.COMMUNITY, v.TAGS)
_FIRST = (
    *(v.RESOURCE_TYPE, v.NAME, v.DISPLAY_NAME, v.ASSET_TYPE, v.COMPLEX_TYPE, v.STATUS),
    *(v.DOMAIN, v.DOMAIN_ID, v.DOMAIN_TYPE, v.COMMUNITY, v.DESCRIPTION, v.LANGUAGE, v.TAGS),
)
_LAST = (v.SYSTEM, v.ENTITY, v.MAPPED_ID, v.URL, v.SYNC_DATE, v.ACTION, v.STAMP, v.ID)
_OF_RELATED = (v.NAME, v.DOMAIN, v.COMMUNITY, v.DOMAIN_ID)
_TYPE_HEADERS = {DOMAIN: v.DOMAIN_TYPE, ASSET: v.ASSET_TYPE, COMPLEX_RELATION: v.COMPLEX_TYPE}
_NO_JOB = "0" * 8  # in place of a job's digest, for a built-in that no job has written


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
    rows = _RowWriter(store, model, separator, only_assets=selection.is_of_assets)
    records: Spool[ExportedRow] = Spool(ExportedRow)
    used = {*_ALWAYS_OF_ASSETS, rows.prose_header(selection)} if selection.is_of_assets else {*_ALWAYS}
    most_parts = 0
    for record in rows.of_selection(selection):
        used.update(record)
        if len("".join(record.values())) > _OVERFLOW_LENGTH:
            most_parts = max(most_parts, _cut_long_cells(record))
        records.append(record)
    others = sorted(used - {*_FIRST, *_LAST}, key=rows.order.__getitem__)
    headers = [header for header in (*_FIRST, *others, *_LAST) if header in used]
    headers += [f"{OVERFLOW} {n}" for n in range(1, most_parts + 1)]
    choices = {header: rows.choices[header] for header in headers if header in rows.choices}
    return ExportedTable(headers, rows.kinds, choices, records)


class _RowWriter:
    def __init__(self, store: Store, model: Model, separator: str | None, *, only_assets: bool) -> None:
        self._model, self._vocabulary = model, v.Vocabulary(model)
        self._stamper = Stamper(store, model)
        self._stored = StoredCells(self._stamper)
        self._namer, self._only_assets = self._stamper.namer, only_assets
        words = (word for entry in model.entries.values() for word in (entry.name, *(entry.allowed_values or ())))
        listlike = {name for name in (*names.unusual_names(store), *words) if ", " in name or "; " in name}
        self._writer = CellWriter(separator, listlike)
        self._header, self._owner = cache(self._header_of), cache(self._owner_of)
        self._word = cache(lambda pk: self._writer.values([model[pk].name]))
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

    def of_selection(self, selection: Selection) -> Iterator[ExportedRow]:
        for kind in [ASSET] if self._only_assets else RESOURCE_KINDS:
            for resources in chunked_by_size(selection.resources(kind), size_of):
                yield from self._of_resources(resources)
        for mappings in () if self._only_assets else chunked_by_size(selection.mappings(), size_of):
            yield from self._of_mappings(mappings)

    def _of_resources(self, resources: list[Resource]) -> Iterator[ExportedRow]:
        """The rows of some resources of one kind."""
        related = self._stored.load(resources)
        referred = self._stamper.last_referred([resource.pk for resource in resources])
        jobs = [max(resource.job, referred.get(resource.pk, 0)) for resource in resources]
        job_digests = self._stamper.job_digests(jobs)
        # Neighbouring rows have much in common. The caches last for one chunk, which bounds their size.
        place, display_name = cache(self._place), cache(self._display_name)
        fact, relation = cache(self._fact), cache(self._relation)
        for resource, job in zip(resources, jobs, strict=True):
            record = {v.ID: resource.uuid}
            if resource.name:
                record[v.NAME] = self._writer.name(resource.name)
            stamped = [cell_digest(stamps.ID, resource.uuid.lower()), cell_digest(stamps.NAME, resource.name)]
            parts = [place(resource.kind, resource.parent, resource.type, resource.status)]
            parts.append(display_name(resource.display_name))
            for key, values in facts.decode(resource.facts).items():
                parts.append(fact(key, *values))
            for type, pks in related[resource.pk].items():
                parts.append(relation(type, *pks))
            for cells, its_digests in parts:
                record |= cells
                stamped += its_digests
            record[v.STAMP] = stamp_text(job, job_digests.get(job, _NO_JOB), resource.pk, stamped)
            yield record

    def _place(self, kind: int, parent: int, type: int, status: int) -> _Part:
        """What a resource is, and where."""
        cells = {header: self._writer.name(text) for header, text in self._container(kind, parent).items() if text}
        if not self._only_assets:
            cells[v.RESOURCE_TYPE] = KIND_NAMES[kind]
        elif (domain := self._namer[parent]).parent:  # no row is about the domain, so each says how to make it
            cells[v.DOMAIN_TYPE] = self._word(domain.type)
        if type:
            cells[_TYPE_HEADERS[kind]] = self._word(type)
        if status:
            cells[v.STATUS] = self._word(status)
        return cells, _digests(self._stored.place(kind, parent, type, status))

    def _container(self, kind: int, pk: int) -> dict[str, str]:
        """By header, the names of the container in which a resource of this kind is."""
        if not pk:
            return {}
        parent = self._namer[pk]
        if kind != ASSET:
            return {v.COMMUNITY: parent.name}
        domain = self._namer.identifier(parent)
        community = domain.get("community", {}).get("name", "")
        return {v.DOMAIN: parent.name, v.COMMUNITY: community, v.DOMAIN_ID: domain.get("id", "")}

    def _display_name(self, name: str) -> _Part:
        return {v.DISPLAY_NAME: self._writer.values([name])} if name else {}, [cell_digest(DISPLAY_NAME, name)]

    def _fact(self, key: str, *values: str) -> _Part:
        if key[0] == facts.LEG:
            return self._relation(facts.entry_of(key), *map(int, values))
        return self._fact_cells(key, values), _digests(self._stored.fact(key, *values))

    def _fact_cells(self, key: str, values: tuple[str, ...]) -> ExportedRow:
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

    def _relation(self, type: int, *pks: int) -> _Part:
        """Each relation stands once, in the row of its source."""
        assets = [self._namer[pk] for pk in pks]
        addresses = [{v.NAME: asset.name, **self._container(ASSET, asset.parent)} for asset in assets]
        columns = zip(*sorted([address.get(field, "") for field in _OF_RELATED] for address in addresses), strict=True)
        cells = {}
        for field, values in zip(_OF_RELATED, columns, strict=True):
            if any(values):
                # One domain stands for all, so that another name can simply be added to the list.
                is_shared = field != v.NAME and len(set(values)) == 1
                cells[f"{self._header(type)} > {field}"] = self._writer.names(values[:1] if is_shared else values)
        return cells, _digests(self._stored.relation(type, *pks))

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

    def _of_mappings(self, mappings: list[Mapping]) -> Iterator[ExportedRow]:
        stored = self._stored.of_mappings(mappings)
        job_digests = self._stamper.job_digests(mapping.job for mapping in mappings)
        cell = cache(lambda text: self._writer.values([text]))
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
            record = {header: cell(text) for header, text in texts.items() if text}
            stamped = _digests(stored[mapping.pk])
            record[v.STAMP] = stamp_text(mapping.job, job_digests.get(mapping.job, _NO_JOB), mapping.pk, stamped)
            yield record


def _digests(cells: Cells) -> list[bytes]:
    return [cell.digest for cell in cells.values()]


def _cut_long_cells(record: ExportedRow) -> int:
    """Moves what no spreadsheet's cell can hold to the Overflow columns, and returns how many that takes."""
    count = 0
    for header, cell in [item for item in record.items() if len(item[1]) > _OVERFLOW_LENGTH]:
        if len(cell.encode("utf-16-le")) > 2 * LONGEST_CELL:
            first = count + 1
            for count, start in enumerate(range(0, len(cell), _OVERFLOW_LENGTH), first):
                record[f"{OVERFLOW} {count}"] = f"|{cell[start : start + _OVERFLOW_LENGTH]}|"
            record[header] = f"[long {first}-{count}]"
    return count
