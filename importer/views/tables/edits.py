"""An export that comes back to its catalog: only its edited cells count.

Each cell is held against its row's stamp, and against the catalog as it is now. One that was not edited states
what the catalog has, so it changes nothing, and a sync still finds it listed.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from importer.kinds import KIND_NAMES
from importer.model import entry as sections
from importer.model.model import Model
from importer.readers.tables import vocabulary as v
from importer.readers.tables.cells import CLEAR
from importer.readers.tables.filling.conversion import Conversion
from importer.readers.tables.filling.expansion import NO_COMMAND
from importer.readers.tables.formats.grid import row_list
from importer.readers.tables.table import Table
from importer.report.problem import Problem, pointer
from importer.report.wording import listing, quote, with_flags
from importer.spool import Spool, chunked_by_size
from importer.store import names
from importer.store.rows import Mapping, Resource, name_key
from importer.store.store import Store
from importer.views.commands import Raw
from importer.views.tables import stamps
from importer.views.tables.stamps import Cell, Cells, Stamp, Stamper
from importer.views.tables.stored import StoredCells

# Commands keep their numbers, by which problems find their rows. Removing what is absent changes nothing.
_NO_CHANGE = NO_COMMAND | {"syncAction": "REMOVE"}
_AS_IT_STANDS = f'give --ignore-column "{v.STAMP}" to apply every cell as it stands'
_NOTICES = {
    "newer": "only edited cells are applied, so what has changed in the catalog since the export stays: {}",
    "gone": "not brought back, since the catalog has dropped them after the export: {}; " + _AS_IT_STANDS,
    "foreign": "exported from another catalog, so every cell is applied: {}",
    "emptied": f"a cell was emptied, which states nothing: {{}}; write {CLEAR} to clear a value",
}

_Compared = tuple[Spool[tuple[Raw, list[Problem]]], set[str], list[Problem]]
"""The commands with their problems, the ids that they remove, and the problems of no command."""


@dataclass
class _Row:
    number: int
    stamp: str = ""
    commands: list[Raw] = field(default_factory=list)
    """The last command is about the row's resource. Any before it create its community and domain."""
    problems: list[list[Problem]] = field(default_factory=list)
    """The problems of each command."""
    last_command: int = 0
    size: int = 0


_Stamped = list[tuple[_Row, Stamp]]


class EditedExport:
    def __init__(self, table: Table, store: Store) -> None:
        self._table, self._store = table, store
        self.origin = replace(table.origin, size=0)  # so that it is read in this process, which holds the write lock
        self._fraction = 0.0
        self._compared: _Compared | None = None

    def compare(self, model: Model) -> _Compared:
        """Compare all rows with the catalog, before any is applied."""
        conversion = self._table.conversion(model)
        comparison = _Comparison(self._store, model, conversion)
        merged: Spool[tuple[Raw, list[Problem]]] = Spool(tuple[Raw, list[Problem]])
        pending: list[Problem] = []
        for rows in chunked_by_size(_rows_of(conversion, pending), lambda row: row.size):
            comparison.merge(rows)
            for row in rows:
                for item in zip(row.commands, row.problems, strict=True):
                    merged.append(item)
        self._compared = merged, comparison.removed, [*pending, *comparison.notices()]
        return self._compared

    def read(self, model: Model, problems: list[Problem]) -> Iterator[Any]:
        merged, removed, of_no_command = self._compared or self.compare(model)
        self._compared = None
        for count, (command, its_problems) in enumerate(merged, 1):
            problems += its_problems
            self._fraction = count / len(merged)
            yield _without_references(command, removed) if removed else command
        problems += of_no_command

    def fraction_read(self) -> float:
        return self._fraction

    def locate(self, model: Model, problems: list[Problem]) -> None:
        self._table.locate(model, problems)


def _rows_of(conversion: Conversion, pending: list[Problem]) -> Iterator[_Row]:
    """Group a table's commands by row. The problems left in `pending` at the end belong to no command."""
    position = conversion.position_of(v.STAMP)
    numbered = enumerate(conversion.commands(pending), 1)
    for row_number, commands in groupby(numbered, lambda item: item[1][1]):
        row = _Row(row_number)
        for number, (command, _, cells, _) in commands:
            row.last_command, row.stamp = number, "" if position is None else cells[position].strip()
            row.size = sum(map(len, cells))
            row.commands.append(command)
            row.problems.append(pending.copy())
            pending.clear()
        yield row


class _Comparison:
    def __init__(self, store: Store, model: Model, conversion: Conversion) -> None:
        self._store, self._model, self._conversion = store, model, conversion
        self._stamper = Stamper(store, model)
        self._stored = StoredCells(self._stamper)
        self._has_ids = conversion.position_of(v.ID) is not None
        self._clearable = _clearable_keys(conversion)
        self._domains = {(name, one) for _, name, within in names.domains(store).values() for one in (within, None)}
        self._is_own = False
        """Whether any row so far was exported from this catalog."""
        self._last_stamp = ""
        self.removed: set[str] = set()
        """The ids of what the file removes."""
        self._noted: defaultdict[str, list[int]] = defaultdict(list)

    def notices(self) -> list[Problem]:
        header, notices = self._conversion.header, []
        for what, rows in self._noted.items():
            message = with_flags(_NOTICES[what], row_list(rows))
            notices.append(header.problem("table", message, None, None, "warning" if what == "emptied" else "notice"))
        return notices

    def merge(self, rows: list[_Row]) -> None:
        stamped = [(row, stamp) for row in rows if (stamp := self._stamp_of(row))]
        added = [row for row in rows if not row.stamp]
        for some, resources, mappings in self._store.fitting(stamped, self._with_stored):
            added += self._merge_stamped(some, resources, mappings)
        if self._is_own and self._has_ids:
            self._refuse_overwriting(added)

    def _with_stored(self, stamped: _Stamped) -> tuple[_Stamped, list[Resource], list[Mapping]]:
        pks = [stamp.pk for _, stamp in stamped]
        return stamped, self._store.find(Resource, "pk", pks), self._store.find(Mapping, "pk", pks)

    def _merge_stamped(self, stamped: _Stamped, resources: list[Resource], mappings: list[Mapping]) -> list[_Row]:
        """Returns the rows that turn out to be new."""
        jobs = self._stamper.job_digests(stamp.job for _, stamp in stamped)
        stored = self._stored.of_resources(resources) | self._stored.of_mappings(mappings)
        ids = {one.pk: one.uuid for one in resources} | {one.pk: one.uuid for one in mappings}
        referred = self._stamper.last_referred([stamp.pk for row, stamp in stamped if "syncAction" in row.commands[-1]])
        added = []
        for row, stamp in stamped:
            given = self._stamper.cells(row.commands[-1])
            is_own = jobs.get(stamp.job) == stamp.job_digest
            self._is_own |= is_own
            if is_own:
                self._keep_domain_type(row, stamp, given)
            if not self._is_as_stamped(row, stamp, given):
                added.append(row)
            elif not is_own:
                self._noted["foreign"].append(row.number)
            elif stamp.pk in stored:
                self._note_emptied(row, stamp, given)
                self._merge(row, stamp, given, stored[stamp.pk], ids[stamp.pk], referred.get(stamp.pk, 0))
            else:
                self._skip_deleted(row, stamp, given)
        return added

    def _keep_domain_type(self, row: _Row, stamp: Stamp, given: Cells) -> None:
        """Do not let an unedited Domain Type retype the domain that a row was moved or copied to."""
        for command in row.commands[:-1]:
            if command["resourceType"] == "Domain":
                cell = Cell((), None, self._stamper.pk_of(sections.DOMAIN_TYPES, command["type"]["name"]))
                given[stamps.DOMAIN_TYPE], domain = cell, command["identifier"]
                exists = (domain.get("name"), domain.get("community", {}).get("name")) in self._domains
                if exists and stamp.had(stamps.DOMAIN_TYPE, cell):
                    row.commands[:-1] = [_NO_CHANGE] * len(row.commands[:-1])

    def _note_emptied(self, row: _Row, stamp: Stamp, given: Cells) -> None:
        goes_on, self._last_stamp = row.stamp == self._last_stamp, row.stamp
        is_removed = row.commands[-1].get("syncAction") == "REMOVE"
        if not (goes_on or is_removed) and any(map(stamp.was_filled, self._clearable - given.keys())):
            self._noted["emptied"].append(row.number)

    def _refuse_overwriting(self, added: list[_Row]) -> None:
        """Refuse a new row that would overwrite a resource of the same name, which someone else may have added."""
        named = [(row, name) for row in added if (name := _sole_name(row.commands[-1]))]
        resources = self._store.find(Resource, "name_key", {name_key(name) for _, name in named})
        stored, namesakes = self._stored.of_resources(resources), defaultdict(list)
        for resource in resources:
            namesakes[KIND_NAMES[resource.kind], resource.name].append(stored[resource.pk])
        for row, name in named:
            given = self._stamper.cells(row.commands[-1])
            for theirs in namesakes[row.commands[-1]["resourceType"], name]:
                differing = [key for key in given if _meaning(theirs, key) not in (None, _meaning(given, key))]
                if differing and not {stamps.CONTAINER, stamps.COMMUNITY_OF_DOMAIN}.intersection(differing):
                    message = (
                        f"this row adds {quote(name)}, which the catalog has already with another value here;"
                        " make the edit in a new export"
                    )
                    path = pointer(*given[differing[0]].steps)
                    row.problems[-1].append(Problem("conflict", message, command=row.last_command, path=path))

    def _stamp_of(self, row: _Row) -> Stamp | None:
        if not row.stamp or row.commands[-1] is NO_COMMAND:
            return None
        if (stamp := Stamp.parse(row.stamp)) is None:
            self._fail_stamp(row, "this is not as it was exported")
        return stamp

    def _is_as_stamped(self, row: _Row, stamp: Stamp, given: Cells) -> bool:
        """Whether a row is about what it was exported from, and is no copy that was made into something new."""
        kind = row.commands[-1]["resourceType"]
        if kind == "Mapping":
            keys = [stamps.PAIR]
        elif stamps.ID in given:
            if not stamp.had(stamps.ID, given[stamps.ID]):
                self._fail_stamp(row, "this belongs to a row with another Id; was only a part of the sheet sorted?")
            keys = [stamps.ID]
        elif kind == "Complex Relation":
            keys = [key for key in given if key.startswith(stamps.RELATION)]
        else:
            naming = [stamps.NAME] if kind == "Community" else [stamps.NAME, stamps.CONTAINER]
            keys = [key for key in naming if key in given]
        return bool(keys) and all(key in given and stamp.had(key, given[key]) for key in keys)

    def _merge(self, row: _Row, stamp: Stamp, given: Cells, stored: Cells, id: str, referred: int) -> None:
        original = row.commands[-1]
        kind = original["resourceType"]
        pair = {key: text for key, text in original.get("identifier", {}).items() if key.startswith("external")}
        command: Raw = {"resourceType": kind, "identifier": {"id": id} | ({} if kind == "Mapping" else pair)}
        has_changed = not stamp.had_just(stored)
        if "syncAction" in original and (kind != "Mapping" or original["syncAction"] == "REMOVE"):
            command["syncAction"] = original["syncAction"]
        if command.get("syncAction") == "REMOVE":
            if has_changed:
                self._fail(row, ("syncAction",), "the row is to be removed, and the catalog has changed it")
            elif kind == "Asset" and referred > stamp.job:
                self._fail(row, ("syncAction",), "the row is to be removed, and has got a new relation")
            else:
                self.removed.add(id)
            row.commands = [*[_NO_CHANGE] * len(row.commands[:-1]), command]
            return
        if has_changed:
            self._noted["newer"].append(row.number)
            edited = _edited(stamp, given)
        else:  # the stored cells are the exported ones, which saves their digests
            edited = {key for key, cell in given.items() if (cell.meaning or None) != _meaning(stored, key)}
        touched = {given[key].steps for key in edited}
        by_steps: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for key, cell in given.items():
            if cell.steps in touched:
                by_steps[cell.steps].append(key)
            elif cell.steps:
                _restate(command, stored.get(key))
        for steps, keys in by_steps.items():
            mine = [key for key in keys if key in edited and _meaning(stored, key) != _meaning(given, key)]
            if mine and not all(stamp.had(key, stored.get(key)) for key in (keys if steps else mine)):
                now = self._shown(stored.get(mine[0]))
                self._fail(row, steps, f"this was edited here, and the catalog has changed it{now}")
            elif mine and steps:
                _put(command, steps, given[keys[0]].value)
            elif steps:
                _restate(command, stored.get(keys[0]))
        makes_containers = edited & {stamps.CONTAINER, stamps.COMMUNITY_OF_DOMAIN, stamps.DOMAIN_TYPE}
        row.commands = [*(one if makes_containers else _NO_CHANGE for one in row.commands[:-1]), command]

    def _skip_deleted(self, row: _Row, stamp: Stamp, given: Cells) -> None:
        if row.commands[-1].get("syncAction") != "REMOVE":
            if edited := _edited(stamp, given):
                steps = given[min(edited)].steps
                self._fail(row, steps, "this was edited here, and the catalog has dropped the resource")
            else:
                self._noted["gone"].append(row.number)
        row.commands = [_NO_CHANGE] * len(row.commands)

    def _shown(self, cell: Cell | None) -> str:
        if cell is None or not cell.meaning:
            return " to nothing"
        return f" to {listing(map(quote, texts), most=5)}" if (texts := list(_texts(cell.value, self._model))) else ""

    def _fail(self, row: _Row, steps: tuple[str, ...], what: str) -> None:
        advice = f"make the edit in a new export, or empty the row's {quote(v.STAMP)} to apply all its cells"
        message = f"{what} since the export; {advice}"
        row.problems[-1].append(Problem("conflict", message, command=row.last_command, path=pointer(*steps)))

    def _fail_stamp(self, row: _Row, what: str) -> None:
        problem = Problem("conflict", f"{what} (empty it to apply all the row's cells)", command=row.last_command)
        row.problems[-1].append(
            self._conversion.header.placed(problem, row.number, self._conversion.position_of(v.STAMP))
        )


def _edited(stamp: Stamp, given: Cells) -> set[str]:
    return {key for key, cell in given.items() if not stamp.had(key, cell)}


def _sole_name(command: Raw) -> str | None:
    """The name by which a command would create or overwrite a resource, if it has no id."""
    return None if command.get("syncAction") in ("UPDATE", "REMOVE") else command.get("identifier", {}).get("name")


def _clearable_keys(conversion: Conversion) -> set[str]:
    """The stamp keys of the columns that `[clear]` can clear."""
    keys = set()
    for meaning in filter(None, (column.meaning for column in conversion.columns)):
        if meaning.relation:
            sides = conversion.rows.vocabulary.sides(meaning.relation)
            keys |= {f"{stamps.RELATION}{side.type.pk} TARGET" for side in sides if side.outgoing}
        elif entry := meaning.attribute or meaning.role:
            keys.add(f"{'attributes' if meaning.attribute else 'responsibilities'} {entry.pk}")
        if meaning.field in (v.TAGS, v.DESCRIPTION):
            keys.add(meaning.field.lower())
    return keys


def _without_references(command: Raw, removed: set[str]) -> Raw:
    """Drop a command's references to what another row removes, which would otherwise fail."""
    if command.get("dgcId") in removed:
        del command["dgcId"]
    for key, assets in list(command.get("relations", {}).items()):
        if any(asset.get("id") in removed for asset in assets):
            del command["relations"][key]
    return command


def _meaning(cells: Cells, key: str) -> Any:
    return (cells[key].meaning or None) if key in cells else None


def _put(command: Raw, steps: tuple[str, ...], value: Any) -> None:
    holder = command.setdefault(steps[0], {}) if steps[1:] else command
    holder[steps[-1]] = value


def _restate(command: Raw, cell: Cell | None) -> None:
    if cell and cell.meaning:
        _put(command, cell.steps, _by_id(cell.value))


def _by_id(node: Any) -> Any:
    """A stored value with its references by id, since the file may be renaming their targets."""
    if type(node) is list:
        return list(map(_by_id, node))
    return {"id": node["uuid"]} if type(node) is dict and "uuid" in node else node


def _texts(node: Any, model: Model) -> Iterator[str]:
    if isinstance(node, list):
        for child in node:
            yield from _texts(child, model)
    elif isinstance(node, dict):
        if "name" in node:
            yield node["name"]
        elif "id" in node:
            for section in (sections.USERS, sections.USER_GROUPS):
                yield from (owner.name for owner in model.spelled(section, "id", node["id"]))
        else:
            yield from _texts(list(node.values()), model)
    elif node is not None:
        yield str(node)
