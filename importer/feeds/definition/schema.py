"""The JSON Schema of a feed file: the part that all feeds share, and that of each source type."""

import json
from functools import cache
from typing import Any

from importer.feeds.expressions.expression import Data
from importer.feeds.plugin import FeedSource
from importer.feeds.plugin.discovery import settings_schema, source_type
from importer.report.problem import Fault
from importer.schemas.schema import Schema, published

_SHARED = ("sync", "target", "key", "onMissing", "expression", "text", "secret", "textOrSecret")
"""The published schema's own `$defs`. The others are copies of the built-in types'."""


def feed_schema(types: dict[str, type[FeedSource]]) -> Data:
    source: Data = {"title": "a source", "type": "object", "required": ["type"]}
    source["properties"] = {"type": {"enum": list(types)} if types else {"type": "string"}}
    defs = {"source": source} | {name: published("feed")["$defs"][name] for name in _SHARED}
    for name, one in types.items():
        schema = settings_schema(name, one)
        if any(defs.get(key, value) != value for key, value in schema.get("$defs", {}).items()):
            schema = _with_prefixed_defs(schema, f"{name}.")
        defs |= schema.pop("$defs", {})
        is_this_type = {"type": "object", "required": ["type"], "properties": {"type": {"const": name}}}
        source.setdefault("allOf", []).append({"if": is_this_type, "then": schema})
    return published("feed") | {"$defs": defs}


def schema_faults(feed: Any) -> list[Fault]:
    """Loads only the source type that the feed names."""
    source = feed.get("source") if isinstance(feed, dict) else None
    name = source.get("type") if isinstance(source, dict) else None
    try:
        return _checker(name if isinstance(name, str) else None).explain(feed)
    except Fault as fault:
        return [fault, *_checker(None).explain(feed)]


@cache
def _checker(name: str | None) -> Schema:
    return Schema(feed_schema({} if name is None else {name: source_type(name)}))


def _with_prefixed_defs(schema: Data, prefix: str) -> Data:
    text = json.dumps(schema | {"$defs": {prefix + key: value for key, value in schema["$defs"].items()}})
    for key in schema["$defs"]:
        text = text.replace(f'"#/$defs/{key}"', f'"#/$defs/{prefix}{key}"')
    return dict(json.loads(text))
