"""How Debezium spells a column's value, and what it sends in place of one."""

import base64
import hashlib
import json
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from importer.feeds.expressions.expression import Data
from importer.report.problem import Fault
from importer.report.wording import quote

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NANOSECONDS = {"Date": 86_400 * 10**9, "Timestamp": 10**6, "MicroTimestamp": 10**3, "NanoTimestamp": 1}
_NANOSECONDS |= {"Time": 10**6, "MicroTime": 10**3, "NanoTime": 1}
_ZERO = re.compile(r"|AA==|\{\}|[0.:Z-]+|1970-01-01([T ]00:00:00[0.:+Z]*)?")
_NOWHERE = -99999999
_NO_SHAPES = [  # the points that stand for a geometry and a geography, as WKB
    base64.b64encode(bytes.fromhex(f"0101000020E6100000{coordinates}")).decode()
    for coordinates in ("000000FC83D797C1000000FC83D797C1", "0C21E7FDFF7F66401842CEFBFF7F5640")
]


class Placeholder:
    """Recognizes what Debezium sends for a large value that has not changed, in each column type's form."""

    def __init__(self, setting: str | None) -> None:
        text = setting or "__debezium_unavailable_value"
        try:
            raw = bytes.fromhex(text[4:]) if text.startswith("hex:") else text.encode()
        except ValueError:
            raise Fault("bad-value", 'after "hex:" come pairs of hexadecimal digits', "/source/placeholder") from None
        text = raw.decode(errors="replace")
        self._numbers = [byte - 256 * (byte > 127) for byte in raw]
        self._texts = {
            *(text, raw.hex(), base64.b64encode(raw).decode(), base64.urlsafe_b64encode(raw).decode()),
            str(UUID(bytes=hashlib.md5(raw, usedforsecurity=False).digest(), version=3)),
            *(json.dumps({text: text}, separators=(",", colon), ensure_ascii=False) for colon in (":", ": ")),
        }

    def columns(self, row: Data) -> tuple[str, ...]:
        return tuple(name for name, value in row.items() if self._is(value))

    def _is(self, value: Any) -> bool:
        if type(value) is str:
            return value in self._texts
        if type(value) is list:
            return self._is_each_byte(value) or (0 < len(value) <= 2 and all(map(self._is, value)))
        if type(value) is not dict:
            return False
        is_shape = value.get("wkb") in _NO_SHAPES or value.get("x") == value.get("y") == _NOWHERE
        is_decimal = value.keys() == {"scale", "value"} and self._is(value["value"])
        return is_shape or is_decimal or (len(value) == 1 and self._is(list(*value.items())))

    def _is_each_byte(self, items: list[Any]) -> bool:
        """An array of numbers has one for each byte. Decimals are scaled, and only a schema would say by how much."""
        if len(items) != len(self._numbers) or items == self._numbers:
            return items == self._numbers
        try:
            numbers = [_unscaled(one["value"] if type(one) is dict else one) for one in items]
            scale = 10 ** max(len(str(numbers[0])) - len(str(self._numbers[0])), 0)
        except (ValueError, KeyError, TypeError):
            return False
        return numbers == [number * scale for number in self._numbers]


def fillers(old: Data, schema: Any) -> list[str]:
    """PostgreSQL sends only an old row's key. Debezium pads the other columns with null, their default or zero."""
    defaults = {field.get("field"): field.get("default") for field in _fields(schema)}
    return [name for name, value in old.items() if _is_zero(value) or value == defaults.get(name)]


def _is_zero(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_zero, value.values()))
    return bool(_ZERO.fullmatch(value)) if isinstance(value, str) else not value


def declared_schema(types: dict[str, str]) -> Data | None:
    """A source's `types`, as an event would carry them."""
    fields = [
        {"field": column, "name": kind.partition("(")[0], "parameters": {"scale": kind.partition("(")[2][:-1]}}
        for column, kind in types.items()
    ]
    return {"fields": fields} if fields else None


def field_of(schema: Any, name: str) -> Data | None:
    return next((field for field in _fields(schema) if field.get("field") == name), None)


def _fields(schema: Any) -> list[Data]:
    fields = schema.get("fields") if isinstance(schema, dict) else None
    return [field for field in fields if isinstance(field, dict)] if isinstance(fields, list) else []


def decoded(row: Data, schema: Any) -> Data:
    """Dates and times travel as counts and decimals as bytes, which only a schema tells. Changes the row."""
    for field in _fields(schema):
        if (name := str(field.get("field"))) in row:
            try:
                row[name] = _value(row[name], field)
            except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
                raise Fault("bad-value", f"{quote(name)} is not of the type that its schema says") from None
    return row


def _value(value: Any, field: Data) -> Any:
    kind = str(field.get("name")).rpartition(".")[2]
    if isinstance(value, list):
        return [_value(item, field.get("items", field)) for item in value]
    if kind in _NANOSECONDS and isinstance(value, int):
        return _time(kind, value)
    if kind == "Decimal" and isinstance(value, str):
        return _decimal(value, field["parameters"]["scale"])
    if kind == "VariableScaleDecimal" and isinstance(value, dict):
        return _decimal(value["value"], value["scale"])
    if isinstance(value, dict):
        return decoded(dict(value), field)
    return None if kind == "ZonedTimestamp" and value in ("infinity", "-infinity") else value


def _time(kind: str, count: int) -> str | None:
    microseconds = count * _NANOSECONDS[kind] // 1000
    if kind.endswith("Time"):  # MySQL's can be negative, or longer than a day
        seconds, fraction = divmod(abs(microseconds), 10**6)
        face = f"{'-' * (count < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return face + f".{fraction:06}" * bool(fraction)
    try:
        moment = _EPOCH + timedelta(microseconds=microseconds)
        return (moment.date() if kind == "Date" else moment).isoformat()
    except OverflowError:  # PostgreSQL's infinity
        return None


def _unscaled(encoded: str) -> int:
    return int.from_bytes(base64.b64decode(encoded), signed=True)


def _decimal(encoded: str, scale: Any) -> str:
    return format(Decimal(f"{_unscaled(encoded)}e{-int(str(scale)[:4])}"), "f")
