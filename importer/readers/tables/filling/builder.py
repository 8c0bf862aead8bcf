"""One command of a template: which rows it applies to, and the command that it builds from such a row."""

from collections.abc import Callable, Collection
from operator import itemgetter

from importer.readers.tables.cells import CLEAR
from importer.readers.tables.filling.filler import NAMING_KEYS, Exact, FillContext, Filler
from importer.readers.tables.template import CONTAINER_FIELDS, WHEN, Raw, placeholders
from importer.readers.tables.vocabulary import fold
from importer.report.problem import Fault

_ADDRESS = ("identifier", "name", "domain", "community")


class CommandBuilder:
    def __init__(self, command: Raw, context: FillContext) -> None:
        self.kind: str = str(command["resourceType"])
        self.conditions: dict[int, list[str] | None] = {
            context.columns[placeholders(key)[0]]: None if texts is True else texts
            for key, texts in command.get(WHEN, {}).items()
        }
        self._folded = [(column, texts and {*map(fold, texts)}) for column, texts in self.conditions.items()]
        self._faults = context.faults
        self.filler = Filler({key: value for key, value in command.items() if key != WHEN}, context)
        self._needs_identifier = command.get("identifier") is not None
        self.columns = {slot.column for slot in self.filler.slots} | self.conditions.keys()
        self.cells_of = getter({slot.column for slot in self.filler.slots})
        self.subject_of = getter({slot.column for slot in self.filler.slots_under("identifier")})
        naming = {slot.column for slot in self.filler.slots if slot.steps[0] in _ADDRESS}
        self.address_of = getter(naming) if naming else None
        """The cells that say which resource a row is about, whichever of them are filled."""
        self._id_column = next((slot.column for slot in self.filler.slots_under("identifier", "id")), None)
        self._by_id: dict[int, int] = {}

    @property
    def name_columns(self) -> list[int]:
        """The columns that say which resource a row is about, names before ids."""
        paths = [("name",), *(("identifier", key) for key in NAMING_KEYS), ("identifier",)]
        return [slot.column for steps in paths for slot in self.filler.slots_under(*steps)]

    def applies(self, cells: list[str]) -> bool:
        return all(
            cells[column] if texts is None else (fold(cells[column]) or cells[column]) in texts
            for column, texts in self._folded
        )

    def command(self, cells: list[str], exact: Exact) -> Raw | None:
        """The row's command, or None if the row names no resource for it."""
        command: Raw = self.filler.fill(cells, exact)
        if self._needs_identifier and "identifier" not in command and not _identify_otherwise(command):
            return None
        for column in self.filler.single_columns.intersection(exact) if exact else ():
            if len(exact[column]) != 1:
                what = "takes one value, not a list" if exact[column] else f"always has a value, so takes no {CLEAR}"
                self._faults.append((column, Fault("bad-value", f"this {what}")))
        if self._id_column is not None and cells[self._id_column]:
            self._refuse_copied_id(command, self._id_column, cells[self._id_column])
        if "relations" in command:
            _relate_within_own_domain(command)
        return command

    def _refuse_copied_id(self, command: Raw, column: int, id: str) -> None:
        """Refuse one id on rows with different names: a row copied to make a new resource would overwrite the old."""
        fields = ("relations",) if self.kind == "Complex Relation" else ("name", "domain", "community")
        if fields[0] in command:
            which = hash(repr([command.get(field) for field in fields]))
            if self._by_id.setdefault(hash(id.lower()), which) != which:
                message = "an earlier row has this id for another resource; leave the id empty on a new one"
                self._faults.append((column, Fault("conflict", message)))


def _identify_otherwise(command: Raw) -> bool:
    """A row with no id or external pair is identified by its name, or a complex relation by its legs."""
    kind = command.get("resourceType")
    if kind == "Complex Relation":
        return "relations" in command and "complexRelationType" in command
    if "name" not in command or not isinstance(kind, str) or kind not in CONTAINER_FIELDS:
        return False
    command["identifier"] = {"name": command.pop("name")}
    if kind != "Community" and (field := CONTAINER_FIELDS[kind]) in command:
        command["identifier"][field] = command.pop(field)
    return True


def _relate_within_own_domain(command: Raw) -> None:
    """Give the row's own domain to each related asset that has a name and no domain."""
    relations, identifier = command["relations"], command.get("identifier")
    domain = command.get("domain") or (identifier.get("domain") if type(identifier) is dict else None)
    for targets in relations.values() if type(relations) is dict else ():
        for index, target in enumerate(targets) if type(targets) is list else ():
            if type(target) is not dict or type(domain) is not dict:
                continue
            if len(target) == 1 and "name" in target:
                targets[index] = target | {"domain": domain}
            elif type(given := target.get("domain")) is dict and len(given) == 1 and "community" in given:
                targets[index] = target | {"domain": domain | given}


def getter(columns: Collection[int]) -> Callable[[list[str]], object]:
    return itemgetter(*columns) if columns else lambda cells: ()
