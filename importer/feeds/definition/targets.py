"""A target: one kind of resource that records give."""

from collections.abc import Collection, Iterable, Iterator
from itertools import dropwhile
from typing import Any

from importer.feeds.definition.template import CommandTemplate
from importer.feeds.expressions.expression import CONTEXT, Data, Expression
from importer.report.problem import Fault, pointer


class Target:
    def __init__(self, raw: Data, system: str, where: str, parent: "Target | None", faults: list[Fault]) -> None:
        def expression(text: Any, *steps: str | int) -> Expression | None:
            try:
                return None if text is None else Expression(text, system, where + pointer(*steps))
            except Fault as fault:
                faults.append(fault)
                return None

        self.name: str = raw["name"]
        self.place = where
        self.each = expression(raw.get("each"), "each")
        self.where = expression(raw.get("where"), "where")
        self.delete_when = expression(raw.get("deleteWhen"), "deleteWhen")
        self.key = [part for n, text in enumerate(raw.get("key", ())) if (part := expression(text, "key", n))]
        """Empty when the columns that are marked as keys stand in."""
        self.template = CommandTemplate(raw["set"], system, where + "/set", faults)
        self.enrich = (
            CommandTemplate({"asset": raw["enrich"]}, system, where + "/enrich", faults) if "enrich" in raw else None
        )
        """Gives the identifier of an asset that exists. Its placeholders are the key."""
        for some in self.enrich.expressions.values() if self.enrich else ():
            self.key += some
        self.auto: bool | None = raw.get("auto")
        self.exclude: list[str] = raw.get("exclude", [])
        optional = (expression(text, "optional", n) for n, text in enumerate(raw.get("optional", ())))
        self.optional = {path for one in optional if one for path in one.paths}
        self.on_missing: str | None = raw.get("onMissing") or (parent.on_missing if parent else None)
        self.prefix: str = parent.prefix if parent else ""
        """What the names of its records' columns start with, such as "columns."."""
        if self.each and self.each.paths:
            self.prefix += ".".join(self.each.paths[0]) + "."
        self._has_source_columns: list[bool] = [
            not self.each and (not parent or parent._has_source_columns[0]),
            *(parent._has_source_columns if parent else [True]),
        ]
        """Whether its records are the source's own and not an array's elements; then the same for each `_parent`."""
        self.targets = [
            Target(child, system, where + pointer("targets", n), self, faults)
            for n, child in enumerate(raw.get("targets", ()))
        ]

    @property
    def set_expressions(self) -> list[Expression]:
        return [expression for some in self.template.expressions.values() for expression in some]

    @property
    def expressions(self) -> list[Expression]:
        """All that are evaluated on its own records."""
        return [*self.key, *self.set_expressions, *filter(None, [self.where, self.delete_when])]

    def columns(self, expressions: list[Expression]) -> list[str]:
        """The names of its records' columns that some expressions read."""
        paths = (path for expression in expressions for path in expression.paths)
        return [self.prefix + ".".join(path) for path in paths if path[0] not in CONTEXT]

    def reads(self, expressions: Iterable[Expression | None], columns: Collection[str], *, above: int = 0) -> bool:
        """Whether expressions read one of these source columns. With `above=1` they start at `_parent`, like `each`."""
        for path in (path for expression in expressions if expression for path in expression.paths):
            steps = list(dropwhile(lambda step: step == "_parent", path))
            level = above + len(path) - len(steps)
            if steps and steps[0] in columns and self._has_source_columns[level : level + 1] == [True]:
                return True
            if steps and not level and self.prefix + steps[0] in columns:  # a nested one, such as "columns.type"
                return True
        return False

    def family(self) -> Iterator["Target"]:
        yield self
        for child in self.targets:
            yield from child.family()
