"""One command of a template, compiled to a function that fills it from a row."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, NamedTuple

from importer.model.entry import ATTRIBUTE_TYPES, Entry
from importer.readers.tables.cells import CLEAR, ListSyntax, doubtful_backslash
from importer.readers.tables.spellings import ColumnSpellings
from importer.readers.tables.template import pieces, placeholders
from importer.readers.tables.vocabulary import Vocabulary
from importer.report.problem import Fault
from importer.report.wording import article, listing, plural, quote

Exact = Mapping[int, list[str]]
"""By column, the values that a marker or a cell's type has settled: they are neither split nor reread."""
Fill = Callable[[list[str], Exact], Any]
"""Makes a part of a command from a row's cells, or None if they state nothing."""
Steps = tuple[str, ...]

ANY_KEY = "*"
NAMING_KEYS = ("name", "id", "externalEntityId", "userName", "publicId", "dgcId")
_FREE_TEXTS = ("description", "language", "externalEntityUrl", "extEntityUrl")


class Slot(NamedTuple):
    """Where in a command a column goes. Its steps leave out the indexes of lists."""

    steps: Steps
    column: int


class FillContext(NamedTuple):
    """What the commands of one template share."""

    columns: Mapping[str, int]
    """The column of each placeholder."""
    vocabulary: Vocabulary
    lists: ListSyntax
    spellings: ColumnSpellings
    is_asset_name: Callable[[str], bool]
    """Whether a text that looks like a list is an asset's name, in the catalog or in the table."""
    may_escape: bool
    """Whether a backslash in a list might be Collibra's escape, which no option has confirmed or denied."""
    faults: list[tuple[int, Fault]]
    """What is wrong with the command being made, each with its column."""


class Filler:
    def __init__(self, command: dict[str, Any], context: FillContext) -> None:
        self._context = context
        self.slots: list[Slot] = []
        self._type: Fill = lambda cells, exact: None
        self._is_in_list = False
        self._is_asset = command["resourceType"] == "Asset"
        self.single_columns: set[int] = set()
        """The columns that take one value, and cannot be cleared."""
        if isinstance(type := command.get("type"), dict):
            self._type = self._node(type.get("name"), ("type", "name"))
        self.fill = self._node(command, ())

    def _columns(self, node: Any) -> list[int]:
        return list(dict.fromkeys(self._context.columns[name] for name in placeholders(node)))

    def _node(self, node: Any, steps: Steps) -> Fill:
        if not placeholders(node):
            return lambda cells, exact: node
        if isinstance(node, str):
            return self._text(node, steps)
        return self._list(node, steps) if isinstance(node, list) else self._object(node, steps)

    def _plain_column(self, node: Any, steps: Steps) -> int | None:
        """The column, if a node is just a placeholder whose cell goes in as it is. This saves 20-35% of reading."""
        if not isinstance(node, str) or pieces(node)[::2] != ["", ""]:
            return None
        if self._reader(steps, 0) or steps[-1] in _FREE_TEXTS:
            return None
        return self._add_slots(node, steps)[0]

    def _add_slots(self, text: str, steps: Steps) -> list[int]:
        columns = [self._context.columns[name] for name in pieces(text)[1::2]]
        self.slots += [Slot(steps, column) for column in columns]
        if not self._is_in_list and steps[-1] not in _FREE_TEXTS:
            self.single_columns.update(columns)
        return columns

    def _text(self, text: str, steps: Steps) -> Fill:
        if (plain := self._plain_column(text, steps)) is not None:
            return lambda cells, exact: cells[plain] or None
        columns, constants = self._add_slots(text, steps), pieces(text)[::2]
        layout = "{}".join(constant.replace("{", "{{").replace("}", "}}") for constant in constants).format
        # Prose may lack a part, while "sales." is not the name that "${Schema}.${Table}" means.
        is_enough = any if steps[0] == "attributes" or steps[-1] in _FREE_TEXTS else all
        read, faults, first = self._reader(steps, columns[0]), self._context.faults, columns[0]

        def fill(cells: list[str], exact: Exact) -> Any:
            parts = [cells[column] for column in columns]
            if not is_enough(parts):
                return None
            try:
                if first in exact and len(exact[first]) != 1:
                    if exact[first]:
                        raise Fault("bad-value", "this takes one value, not a list")
                    return ""
                return read(layout(*parts), first in exact) if read else layout(*parts)
            except Fault as fault:
                faults.append((first, fault))
                return None

        return fill

    def _reader(self, steps: Steps, column: int) -> Callable[[str, bool], Any] | None:
        """What turns a cell, and whether it is exact, into the value at these steps."""
        if steps[0] == "responsibilities" and len(steps) == 2:
            owner = cache(self._context.vocabulary.owner)
            return lambda text, is_exact: owner(text)
        if steps == ("syncAction",):
            return lambda text, is_exact: text.upper()
        attribute = self._attribute(steps)
        return self._context.spellings.reader(attribute.kind if attribute else None, column)

    def _attribute(self, steps: Steps) -> Entry | None:
        is_attribute = steps[0] == "attributes" and len(steps) > 1
        return self._context.vocabulary.model.get(ATTRIBUTE_TYPES, steps[1]) if is_attribute else None

    def _known_values(self, steps: Steps) -> Callable[[str], bool] | None:
        """What tells a value that holds a separator from several."""
        if "relations" in steps:
            return self._context.is_asset_name
        if steps[0] == "responsibilities":
            return lambda text: bool(self._context.vocabulary.owners(text))
        attribute = self._attribute(steps)
        return attribute.allowed_values.__contains__ if attribute and attribute.allowed_values else None

    @property
    def text_slots(self) -> list[Slot]:
        """The slots of attributes that take any text."""
        kinds = {slot: self._attribute(slot.steps) for slot in self.slots_under("attributes")}
        return [slot for slot, attribute in kinds.items() if not attribute or attribute.kind in (None, "string")]

    def _object(self, node: dict[str, Any], steps: Steps) -> Fill:
        """An object is left out if all its cells are empty. An identifier is, if the cells that name a resource are."""
        constants: dict[str, Any] = {}
        plain: list[tuple[str, int]] = []
        nested: list[tuple[str, Fill]] = []
        keyed: list[tuple[Fill, Fill]] = []
        for key, child in node.items():
            if make_key := self._key(key, child, steps):
                keyed.append((make_key, self._node(child, (*steps, ANY_KEY))))
            elif not placeholders(child):
                constants[key] = child
            elif (column := self._plain_column(child, (*steps, key))) is not None:
                plain.append((key, column))
            else:
                nested.append((key, self._node(child, (*steps, key))))
        is_identifier = steps not in ((), ("attributes",), ("relations",), ("responsibilities",))
        naming = frozenset(NAMING_KEYS).intersection(node) if is_identifier else frozenset()
        # "relations" identifies a complex relation, and a target does a mapping, as well as these keys do.
        if steps == ("identifier",) and node.keys() - {*NAMING_KEYS, "externalSystemId", "domain", "community"}:
            naming = frozenset()
        # A related asset's community counts even where its domain's cell is empty.
        may_be_nameless = steps[:1] == ("relations",) and steps[-1] == "domain" and placeholders(node.get("community"))
        keeps_constants = not steps or (bool(constants) and not is_identifier) or not naming.isdisjoint(constants)

        if len(node) == len(plain) == 1:  # such as {"name": "${1}"}; saves 5-10% of reading
            [(only, source)] = plain
            return lambda cells, exact: {only: cells[source]} if cells[source] else None

        def fill(cells: list[str], exact: Exact) -> dict[str, Any] | None:
            result = constants.copy()
            for key, column in plain:
                if text := cells[column]:
                    result[key] = text
            for key, child in nested:
                if (value := child(cells, exact)) is not None:
                    result[key] = value
            for make_key, child in keyed:
                if (value := child(cells, exact)) is not None and (key := make_key(cells, exact)):
                    pooled = result.get(key)
                    result[key] = pooled + value if type(pooled) is type(value) is list else value
            if naming and naming.isdisjoint(result) and not (may_be_nameless and "community" in result):
                return None
            if "externalSystemId" in result and "externalEntityId" in naming and "externalEntityId" not in result:
                del result["externalSystemId"]
            return result if keeps_constants or len(result) > len(constants) else None

        return fill

    def _key(self, key: str, child: Any, steps: Steps) -> Fill | None:
        """For a key that depends on the row: one with a placeholder, or a relation as a header words it."""
        vocabulary, faults = self._context.vocabulary, self._context.faults
        if placeholders(key):
            return self._text(key, (*steps, ANY_KEY, ANY_KEY))
        if steps != ("relations",) or not self._is_asset or key.endswith((":TARGET", ":SOURCE")):
            return None
        if not self._columns(child) or not vocabulary.sides(key):
            return None
        column = self._columns(child)[0]

        @cache
        def key_for(type: str | None) -> str | Fault:
            sides = vocabulary.sides(key, type) or vocabulary.sides(key)
            if len(sides) == 1:
                return vocabulary.key(sides[0])
            labels = {vocabulary.label(side, in_full=True) for side in sides}
            by_id = [f"{side.type.id}:{side.direction}" for side in sides]
            choices = sorted(labels) if len(labels) == len(sides) else by_id
            whose = f"for {article(type)}" if type else "with no asset type"
            message = f"{whose}, {quote(key)} names no one relation type; write {listing(map(quote, choices), 'or')}"
            return Fault("ambiguous", message, cause=f"relation {type}")

        def fill(cells: list[str], exact: Exact) -> str | None:
            type = self._type(cells, exact)
            found = key_for(type if isinstance(type, str) else None)
            if isinstance(found, str):
                return found
            faults.append((column, found))
            return None

        return fill

    def slots_under(self, *steps: str) -> list[Slot]:
        return [slot for slot in self.slots if slot.steps[: len(steps)] == steps]

    def _list(self, node: list[Any], steps: Steps) -> Fill:
        """A list is left out if its cells are empty. Only `[clear]` gives `[]`, which clears the stored values."""
        was_in_list, self._is_in_list = self._is_in_list, True
        items = [self._items(item, steps) for item in node]
        self._is_in_list = was_in_list
        if len(items) == 1:  # saves 10-15% of reading
            return items[0]

        def fill(cells: list[str], exact: Exact) -> list[Any] | None:
            stated = [values for item in items if (values := item(cells, exact)) is not None]
            return [value for values in stated for value in values] if stated else None

        return fill

    def _items(self, item: Any, steps: Steps) -> Fill:
        """One item of a template's list becomes as many as its cells hold, paired by position."""
        fill_one, columns = self._node(item, steps), self._columns(item)
        if isinstance(item, dict) and placeholders(item.get("values")):

            def selections(cells: list[str], exact: Exact) -> list[Any] | None:
                value = fill_one(cells, exact)
                return value and ([] if value.get("values") == [] else [value])

            return selections

        names = [item[key] for key in NAMING_KEYS if key in item] if isinstance(item, dict) else []
        leads = self._columns(names) or columns
        splits = not (isinstance(item, dict) and "value" in item)
        lists, faults = self._context.lists, self._context.faults
        may_split, is_one = lists.may_apply, self._known_values(steps)

        def fill(cells: list[str], exact: Exact) -> list[Any] | None:
            if exact and not exact.keys().isdisjoint(columns):
                return fill_several(cells, exact)
            if splits:
                for column in columns:
                    if cells[column] and may_split(cells[column]):
                        return fill_several(cells, exact)
            value = fill_one(cells, exact)
            return None if value is None else [value]

        def values_of(column: int, cell: str, exact: Exact) -> list[str]:
            if column in exact:
                return exact[column]
            values = lists.split(cell, is_one if column in leads else None) if splits else [cell]
            if self._context.may_escape and any(value.endswith("\\") for value in values[:-1]):
                faults.append((column, doubtful_backslash()))
            return values

        def fill_several(cells: list[str], exact: Exact) -> list[Any] | None:
            listed = {column: values_of(column, cells[column], exact) for column in columns}
            if not all(listed[column] for column in leads):
                return []
            count = max(len(listed[column]) for column in leads)
            if not any(cells[column] for column in leads):
                return None
            for column, values in listed.items():
                if count == 1 and len(values) > 1 and column not in exact:
                    listed[column] = [cells[column]]  # one asset has one domain, whatever its name holds
                elif len(values) not in (1, count):
                    faults.append((column, _unpaired(values, count, lists.quotes)))
                    return None
            one, stated = cells.copy(), []
            for index in range(count):
                for column, values in listed.items():
                    one[column] = values[index % len(values)]
                if (value := fill_one(one, {c: [one[c]] for c in columns if c in exact})) is not None:
                    stated.append(value)
            return stated or None

        return fill


def _unpaired(values: Collection[str], count: int, quotes: str) -> Fault:
    if not values:
        return Fault("bad-value", f"{CLEAR} goes in the cell that names the assets")
    message = f"this lists {plural(len(values), 'value')} for {plural(count, 'name')}"
    advice = f"give one for all, or one for each, and write {quotes[0]}a, b{quotes[0]} for one that holds a separator"
    return Fault("bad-value", f"{message}; {advice}")
