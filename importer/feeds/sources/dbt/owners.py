"""Who owns a node, and which of them the catalog knows."""

from collections.abc import Iterable, Iterator
from typing import Any

from importer.feeds.expressions.expression import Data, as_list
from importer.feeds.expressions.keys import text_of
from importer.feeds.sources.dbt.shapes import Config, Node
from importer.model.entry import USER_GROUPS, USERS
from importer.model.model import Model


class Owners:
    def __init__(self, group_owners: dict[str, Any], model: Model) -> None:
        self._group_owners, self._model = group_owners, model

    def of(self, nodes: Iterable[Node]) -> Data:
        """A record's `owners`, which is all of them as text, and `responsible`: the users and groups among them."""
        owners = [_names(owner) for node in nodes for owner in self._stated(node)]
        known = {names[0]: one for names in owners if (one := self._in_catalog(names))}
        texts = (f"{names[0]} ({', '.join(names[1:])})" if names[1:] else names[0] for names in owners if names)
        return {"owners": list(dict.fromkeys(texts)), "responsible": list(known.values())}

    def _stated(self, node: Node) -> Iterator[Any]:
        config = node.config or Config()
        # A table's own owner overrides that of its source.
        in_meta = (meta.owner for meta in (config.meta, node.meta, node.source_meta) if meta and meta.owner)
        for owner in (next(in_meta, None), self._group_owners.get(node.group or config.group or ""), node.owner):
            yield from as_list(owner)

    def _in_catalog(self, names: list[str]) -> Data | None:
        for name in names:
            if user := self._model.get(USERS, name):
                return {"user": {"userName": user.name}}
            if group := self._model.get(USER_GROUPS, name):
                return {"userGroup": {"name": group.name}}
        return None


def _names(owner: Any) -> list[str]:
    """An owner's name and addresses. `meta` is free in form, so anything else is kept as its text."""
    if isinstance(owner, dict) and owner.keys() & {"name", "email"}:
        return [name for key in ("name", "email") for one in as_list(owner.get(key)) for name in _names(one)]
    return [text] if owner and (text := text_of(owner).strip()) else []
