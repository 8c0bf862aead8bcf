"""One record to its commands."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from importer.feeds.definition.targets import Target
from importer.feeds.definition.template import KEYED, attribute_value
from importer.feeds.expressions.expression import CONTEXT, VALUE, Data, Expression, Steps, as_record
from importer.feeds.expressions.keys import entity_id, identifier
from importer.feeds.mapping.assignments import ORIGINS, ColumnAssignments
from importer.feeds.mapping.seen_columns import MOST_COLUMNS, ExpectedPaths
from importer.feeds.plugin import Record
from importer.report.problem import Fault
from importer.report.wording import listing, quote

CHILDREN = "targets"
_UPDATE = {"syncAction": "UPDATE"}


class CommandSink:
    """Where a record's commands go. By default it drops what it is told."""

    fail: Callable[[Record, str, str | None, Fault], None]
    """Takes a record's fault, with the name of the target and the entity id."""

    def state(self, record: Record, entity: str, parent: str | None, command: Data) -> None: ...

    def delete(self, record: Record, entity: str) -> None: ...

    def keep_stored(self, entity: str, parts: list[Steps]) -> None:
        """Leave these fields, or these `CHILDREN`, as they are stored: the event lacks the value that gives them."""

    def only_if_present(self, entity: str, asset: Data | None = None) -> None:
        """Drop the entity's command, and its children's, unless it exists already (or `asset` does, if given)."""

    def move(self, old: str, new: str) -> None:
        """A row's key has changed: its resource passes from the old entity id to the new."""

    def truncate(self, target: str) -> None:
        """Withdraw all the target's entities that this read does not state."""

    def fail_if_present(self, record: Record, entity: str, fault: Fault) -> None: ...


class Mapper:
    """Turns records into one target's commands, and hands them on to its nested targets."""

    def __init__(
        self, target: Target, keys: dict[str, list[Expression]], assignments: ColumnAssignments, sink: CommandSink
    ) -> None:
        self.target, self.key = target, keys[target.name]
        self._system, self._assignments, self._sink = assignments.feed.system, assignments, sink
        self._children = [Mapper(child, keys, assignments, sink) for child in target.targets]
        self._maps_columns = assignments.applies_to(target)
        self._assigned: dict[str, tuple[int, str] | None] = {}
        self._reads_ref = any("_ref" in path for one in target.set_expressions for path in one.paths)
        self._filters = target.where.conditions() if target.where else []
        self.conditions = self._conditions_of_deletion()
        """The parts of `where` that apply to a deleted record too, each with the columns that it reads."""
        self.key_columns = {path[0] for part in self.key for path in part.paths} - {*CONTEXT}
        self.filtered_columns = {column for columns, _ in self.conditions for column in columns}
        self._counted_dates: dict[str, bool] = {}
        each = [child.each for child in target.targets if child.each]
        # A path counts as there even if only records that `where` turns away have it.
        self._filtering = ExpectedPaths([*filter(None, [target.where])], target.optional)
        self._filling = ExpectedPaths([*target.set_expressions, *each], {*target.optional, ("_ref",)})
        self._deleting = ExpectedPaths([*filter(None, [target.delete_when])], target.optional)
        self._has_stated = False
        self.turned_away = 0
        """How many records `where` did not hold for."""

    def family(self) -> Iterator["Mapper"]:
        yield self
        for child in self._children:
            yield from child.family()

    def map(self, record: Record, data: Data, parent: str | None = None) -> None:
        """`data` is the record itself or, for a nested target, its parent's."""
        if self.target.each is None:
            return self.map_one(record, data if parent is None else {**data, "_parent": data}, parent)
        for element in self.elements(record, data):
            self.map_one(record, element, parent)

    def elements(self, record: Record, data: Data) -> list[Data]:
        if self.target.each is None:
            return [data]
        try:
            elements = self.target.each.value(data)
        except Fault as fault:
            self._sink.fail(record, self.target.name, None, fault)
            return []
        context = {"_parent": data, "_cdc": data["_cdc"]} if "_cdc" in data else {"_parent": data}
        listed = elements if type(elements) is list else (elements,)
        return [as_record(element) | context for element in listed if element is not None and element != ""]

    def map_one(self, record: Record, data: Data, parent: str | None) -> None:
        target, entity, unavailable = self.target, None, record.unavailable
        try:
            if target.delete_when and self.is_deleted(data, unavailable):
                if self.may_concern(data):
                    self.delete(record, self.require_entity(data), data)
                return
            if self._filling.pending:
                self._filling.see(data)
            if not self.admits(data, unavailable):
                self.turned_away += 1
                return
            entity = self.require_entity(data)
            reference = self._enriched(entity, data) if target.enrich else identifier(self._system, entity)
            if self._children or self._reads_ref:
                data = {**data, "_ref": reference}
            command = target.template.render(data)
            command["identifier"] = reference
            if self._maps_columns and (attributes := self._attributes(data)):
                command["attributes"] = attributes | command.get("attributes", {})
            if record.respell:
                record.respell(command)
            if record.change:
                self._adapt_to_event(record, entity, command)
            self._sink.state(record, entity, parent, command | _UPDATE if target.enrich else command)
            self._has_stated = True
        except Fault as fault:
            return self._sink.fail(record, target.name, entity, fault)
        for child in self._children:
            if unavailable and child.is_unavailable(unavailable):
                self._sink.keep_stored(entity, [(CHILDREN, child.target.name)])
            else:
                child.map(record, data, entity)

    def delete(self, record: Record, entity: str, data: Data) -> None:
        """An enriched asset stays. A command that states nothing withdraws the feed's values from it."""
        if not self.target.enrich:
            return self._sink.delete(record, entity)
        command = {"resourceType": "Asset", "identifier": self._enriched(entity, data)}
        self._sink.state(record, entity, None, command | _UPDATE)

    def _enriched(self, entity: str, data: Data) -> Data:
        assert self.target.enrich is not None
        asset = self.target.enrich.render(data).get("asset")
        if not isinstance(asset, dict):
            raise Fault("bad-value", 'a placeholder in "enrich" is empty', cause=f"enrich {self.target.name}")
        self._sink.only_if_present(entity, asset)
        return asset

    def is_deleted(self, data: Data, unavailable: Collection[str] = ()) -> bool:
        flag = self.target.delete_when
        if flag is None or (unavailable and self.target.reads([flag], unavailable)):
            return False
        self._deleting.see(data)
        return flag.holds(data)

    def admits(self, data: Data, unavailable: Collection[str] = ()) -> bool:
        """Whether `where` holds. Parts that read an unavailable column are left out, and checked at apply time."""
        if self._filtering.pending:
            self._filtering.see(data)
        if unavailable:
            return all(part.holds(data) for part in self._filters if not self.target.reads([part], unavailable))
        return self.target.where is None or self.target.where.holds(data)

    def is_unavailable(self, columns: Collection[str]) -> bool:
        """Whether its `each` or its key reads one of these columns."""
        return self.target.reads([self.target.each], columns, above=1) or self.target.reads(self.key, columns)

    def entity(self, data: Data) -> str | None:
        return entity_id(self.target.name, [part.value(data) for part in self.key])

    def require_entity(self, data: Data) -> str:
        if entity := self.entity(data):
            return entity
        null = [part for part in self.key if part.value(data) in (None, "")]
        lacking = ExpectedPaths(null, set())
        lacking.see(data)
        advice = "".join(map(lacking.suggestion, lacking.pending))
        message = f"the key {listing(quote(part.text) for part in null)} is null or empty{advice}"
        raise Fault("bad-value", message, cause=f"null key {self.target.name}")

    def may_concern(self, data: Data) -> bool:
        """`where` for a delete, which may carry only its key: parts that read an empty column are left out."""
        return all(one.holds(data) for columns, one in self.conditions if all(data.get(name) for name in columns))

    def takes_table_of(self, event: Data) -> bool:
        return self.may_concern({"_cdc": event.get("_cdc")})

    @property
    def table_names(self) -> set[str]:
        """The texts that `where` compares an event's table with."""
        return {text for _, one in self.conditions if ("_cdc", "source", "table") in one.paths for text in one.texts}

    def _conditions_of_deletion(self) -> list[tuple[set[str], Expression]]:
        flag = self.target.delete_when
        return [
            ({path[0] for path in part.paths}, part)
            for part in self._filters
            if not (flag and set(part.paths) & set(flag.paths)) and ("_cdc", "op") not in part.paths
        ]

    def _attributes(self, data: Data) -> Data:
        """Where columns compete for an attribute type, the first of `ORIGINS` wins; equals pool their values."""
        best: dict[str, tuple[int, list[Any]]] = {}
        for rank, name, value in self._mapped(data, self.target.prefix):
            if name not in best or rank < best[name][0]:
                best[name] = rank, []
            if rank == best[name][0]:
                listed = value if type(value) is list else (value,)
                best[name][1].extend(attribute_value(one) for one in listed if one is not None and one != "")
        return {name: values for name, (_, values) in sorted(best.items()) if values}

    def _mapped(self, data: Data, prefix: str) -> Iterator[tuple[int, str, Any]]:
        for name, value in data.items():
            if name not in CONTEXT:
                if assigned := self._assignment(prefix + name):
                    yield *assigned, value
                elif type(value) is dict and self.target in self._assignments.owners(f"{prefix}{name}."):
                    yield from self._mapped(value, f"{prefix}{name}.")

    def _assignment(self, column: str) -> tuple[int, str] | None:
        if column not in self._assigned:
            if len(self._assigned) > MOST_COLUMNS:
                self._assigned.clear()
            found = None if column.endswith(VALUE) else self._assignments.of(self.target, column)
            self._assigned[column] = found and (ORIGINS.index(found.origin), found.attribute.name)
        return self._assigned[column]

    def _adapt_to_event(self, record: Record, entity: str, command: Data) -> None:
        if record.unavailable:
            parts = self._parts_reading(record.unavailable)
            for field, *name in parts:  # they hold what an expression made of null
                lists = {key: one for key, one in command.get(field, {}).items() if [key] != name} if name else {}
                command.pop(field, None)
                command.update({field: lists} if lists else {})
            self._sink.keep_stored(entity, parts)
            if self.target.reads([self.target.where, self.target.delete_when], record.unavailable):
                self._sink.only_if_present(entity)
        if record.change and record.change.is_untyped:
            self._refuse_counted_dates(command)

    def _parts_reading(self, columns: tuple[str, ...]) -> list[Steps]:
        target = self.target
        parts = [
            steps[: 1 + (steps[0] in KEYED)]
            for steps, expressions in target.template.expressions.items()
            if target.reads(expressions, columns)
        ]
        for column in columns if self._maps_columns and not target.prefix else ():
            if assigned := self._assignment(column):
                parts.append(("attributes", assigned[1]))
        return parts

    def _refuse_counted_dates(self, command: Data) -> None:
        attributes = command.get("attributes")
        for name, values in attributes.items() if isinstance(attributes, dict) else ():
            for value in values if self._takes_a_columns_date(name) else ():
                if isinstance(value, dict) and type(count := value.get("value")) in (int, float):
                    message = (
                        f"{quote(name)} gets {count}, and without the event's schema that may count days, milliseconds"
                        ' or less; set the converter\'s schemas.enable, or give the source "types", as in {due: Date}'
                    )
                    raise Fault("ambiguous", message, cause=f"counted date {name}")

    def _takes_a_columns_date(self, name: str) -> bool:
        """Whether it is a date attribute that a column fills. The times in `_cdc` are known to be milliseconds."""
        if name not in self._counted_dates:
            attribute = self._assignments.attribute_type(name)
            expressions = self.target.template.expressions.get(("attributes", name))
            is_column = any(path[0] != "_cdc" for one in expressions or () for path in one.paths)
            is_mapped = name not in self.target.template.fields.get("attributes", {})
            self._counted_dates[name] = bool(attribute and attribute.kind == "date" and (is_column or is_mapped))
        return self._counted_dates[name]

    def unmet(self) -> Iterator[tuple[Fault, bool]]:
        """The paths that no record had, each with whether that is an error. In `deleteWhen` it is none."""
        yield from ((fault, True) for fault in self._filtering.unmet())
        yield from ((fault, True) for fault in self._filling.unmet() if self._has_stated)
        yield from ((fault, False) for fault in self._deleting.unmet())
