"""Attribute values: checked by their type's kind, and kept in one spelling."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial

from importer.model.entry import Entry
from importer.report.problem import Fault
from importer.report.wording import did_you_mean, listing, quote

Scalar = str | int | float | bool | Decimal

MULTI_VALUE = "multi-value-list"
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,4})?")
_MOST_DIGITS = 400  # beyond a double, which is what Collibra keeps
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def converter(attribute_type: Entry) -> Callable[[Scalar], str]:
    """The function that gives a value's stored text, or raises a `Fault`."""
    match attribute_type.kind:
        case "numeric":
            return partial(_number, attribute_type)
        case "boolean":
            return partial(_boolean, attribute_type)
        case "date":
            return partial(_date, attribute_type)
        case "single-value-list" | "multi-value-list" if attribute_type.allowed_values:
            return partial(_choice, attribute_type, frozenset(attribute_type.allowed_values))
    return as_text


def as_text(value: Scalar) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Decimal) and abs(value.adjusted()) < _MOST_DIGITS:
        return format(value, "f")  # `str` would write 0.0000001 as 1E-7
    return str(value)


def _refusal(attribute_type: Entry, expected: str, value: Scalar, advice: str = "") -> Fault:
    return Fault("bad-value", f"{quote(attribute_type.name)} takes {expected}, not {quote(as_text(value))}{advice}")


def _number(attribute_type: Entry, value: Scalar) -> str:
    text = str(value).strip()
    if text.isdigit() and text.isascii() and text[0] != "0" and len(text) < 20:
        return text  # a plain count needs no Decimal, which would make checking a command 20% slower
    if not _NUMBER.fullmatch(text):
        advice = "; write it with a decimal point and no thousands separator" if "," in text else ""
        raise _refusal(attribute_type, "a number", value, advice)
    plain = format(Decimal(text), "f")
    if "." in plain:
        plain = plain.rstrip("0").rstrip(".")
    if len(plain) > _MOST_DIGITS:
        raise Fault("limit", f"this number has over {_MOST_DIGITS} digits")
    if attribute_type.is_integer and "." in plain:
        raise _refusal(attribute_type, "a whole number", value)
    return "0" if plain == "-0" else plain


def _boolean(attribute_type: Entry, value: Scalar) -> str:
    text = as_text(value).strip().lower()
    if text not in ("true", "false"):
        raise _refusal(attribute_type, "true or false", value)
    return text


def _date(attribute_type: Entry, value: Scalar) -> str:
    text = as_text(value).strip()
    expected = "an ISO 8601 date, such as 2026-01-31, or milliseconds since 1970"
    if other := _other_reading(text):
        raise _refusal(attribute_type, expected, value, f", which could be more than one date; did you mean {other}?")
    try:
        if milliseconds := re.fullmatch(r"(-?[0-9]{1,15})(\.0*)?", text):
            return date_at(int(milliseconds[1]))
        moment = datetime.fromisoformat(text)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise _refusal(attribute_type, expected, value) from None
    return _iso_date(moment)


def date_at(milliseconds: int) -> str:
    return _iso_date(_EPOCH + timedelta(milliseconds=milliseconds))


def _other_reading(text: str) -> str | None:
    """The date that digits probably mean, if they look more like YYYYMMDD or seconds than like milliseconds."""
    if not (text.isascii() and text.isdigit()):
        return None
    if len(text) in (4, 6, 8, 12, 14) and text.startswith(("19", "20")):
        with suppress(ValueError):
            return _iso_date(datetime.strptime(text, "%Y%m%d%H%M%S"[: len(text) - 2]))
    if len(text) == 10 and int(text) % 86_400_000:
        return _iso_date(_EPOCH + timedelta(seconds=int(text)))
    return None


def _iso_date(moment: datetime) -> str:
    stamp = moment.replace(tzinfo=None).isoformat(timespec="milliseconds").removesuffix(".000")
    return stamp[:10] if stamp.endswith("T00:00:00") else stamp + "Z"


def _choice(attribute_type: Entry, allowed: frozenset[str], value: Scalar) -> str:
    text = as_text(value)
    if text in allowed:
        return text
    alike = [choice for choice in allowed if choice.casefold() == text.casefold()]
    if len(alike) == 1:
        return alike[0]
    choices = listing(map(quote, attribute_type.allowed_values or ()), "or", most=20)
    raise _refusal(attribute_type, choices, value, did_you_mean(text, allowed))
