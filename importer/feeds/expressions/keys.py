"""Entity ids: a target's name and a record's key values, so that different keys never give the same id."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from importer.report.problem import Fault

_LONGEST = 255
_SPECIAL = re.compile("[%:\x00]")
_as_json = msgspec.json.Encoder(order="sorted").encode


def text_of(value: Any) -> str:
    """17, 17.0 and "17" are the same text, as they are in a spreadsheet. Objects and arrays are JSON."""
    if type(value) is str:
        return value
    return str(int(value)) if type(value) is float and value.is_integer() else _as_json(value).decode()


def entity_id(target: str, values: Sequence[Any]) -> str | None:
    """None if a value is null, or all are empty."""
    entity = target
    for value in values:
        if type(value) is int:
            entity += f":{value}"
        elif value is None:
            return None
        elif isinstance(value, list | dict):
            raise Fault("bad-value", "a key is text or a number, not a list or an object")
        else:
            entity += ":" + _SPECIAL.sub(_escape, text_of(value))
    if len(entity) > _LONGEST:
        # No plain id holds "%%".
        return f"{entity[: _LONGEST - 66]}%%{hashlib.sha256(entity.encode()).hexdigest()}"
    return entity if len(entity) > len(target) + len(values) else None


def identifier(system: str, entity: str) -> dict[str, str]:
    return {"externalSystemId": system, "externalEntityId": entity}


def _escape(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}"
