"""Finding source types by their entry points. A type is imported only when something needs it."""

import json
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from inspect import isabstract
from pathlib import Path

from importer.feeds.expressions.expression import Data
from importer.feeds.plugin.source import GROUP, FeedSource, crash_message
from importer.remote.secrets import Secrets
from importer.report.problem import Fault
from importer.report.wording import did_you_mean, listing, quote
from importer.schemas.schema import Schema, published

_PLACE = "/source/type"


def type_names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


@cache
def source_type(name: str) -> type[FeedSource]:
    """Raises `Fault` unless exactly one installed class has this name, and works."""
    points = list({point.value: point for point in entry_points(group=GROUP, name=name)}.values())
    if not points:
        names = type_names()
        advice = did_you_mean(name, names) or f"; there are {listing(names, most=30) or 'none: reinstall importer'}"
        raise Fault("schema", f"no source type {quote(name)} is installed{advice}", _PLACE)
    packages = listing(sorted(map(_package, points)))
    if len(points) > 1:
        raise Fault("plugin", f"{packages} each bring a source type {quote(name)}; uninstall all but one", _PLACE)
    try:
        found = points[0].load()
        if isinstance(found, type) and issubclass(found, FeedSource) and not isabstract(found):
            schema = settings_schema(name, found)
            Schema(schema | {"$defs": published("feed")["$defs"] | schema.get("$defs", {})})
            return found
        reason = f"the source type {quote(name)} is no subclass of FeedSource with a records() method"
    except (Exception, SystemExit) as error:
        reason = crash_message(name, error)
    raise Fault("plugin", f"{reason}; it comes from {packages}", _PLACE)


def working_types() -> tuple[dict[str, type[FeedSource]], list[str]]:
    """By name; and what is wrong with each of the others."""
    types, failures = {}, []
    for name in type_names():
        try:
            types[name] = source_type(name)
        except Fault as fault:
            failures.append(fault.message)
    return types, failures


def settings_schema(name: str, source: type[FeedSource]) -> Data:
    """A type's own schema, with what all have in common."""
    own = json.loads(source.schema.read_bytes()) if isinstance(source.schema, Path) else source.schema
    common = {"title": f"a source of type {name}", "type": "object", "additionalProperties": False}
    return {**common, **own, "properties": {"type": True, **own.get("properties", {})}}


def open_source(settings: Data, folder: Path) -> FeedSource:
    """Raises `Fault` for wrong settings."""
    try:
        return source_type(settings["type"])(settings, folder)
    except Fault:
        raise
    except Exception as error:
        secrets = Secrets()
        secrets.reveal_in(settings)
        raise Fault("plugin", secrets.hide(crash_message(settings["type"], error)), _PLACE) from None


def _package(point: EntryPoint) -> str:
    return f"{point.dist.name if point.dist else 'a package'} ({point.value})"
