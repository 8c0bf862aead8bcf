"""The templates' filters. Only `rich_text` and `moment` give markup; all else is escaped as any text is."""

import json
import os
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

import nh3
from markupsafe import Markup

from importer.report.wording import plural, printable
from importer.service.web import advice

_MOST_VALUES = 20
_LONGEST_VALUE = 1000
_CONTEXT = 200

# No images, which would call other sites, and nothing that could pass for a part of our page.
_CLEANER = nh3.Cleaner(
    tags={"a", "b", "blockquote", "br", "code", "div", "em", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "i", "li", "ol"}
    | {"p", "pre", "s", "span", "strong", "sub", "sup", "table", "tbody", "td", "th", "thead", "tr", "u", "ul"},
    attributes={"a": {"href"}, "td": {"colspan", "rowspan"}, "th": {"colspan", "rowspan"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
)


def rich_text(text: str) -> Markup:
    return Markup(_CLEANER.clean(text))


def moment(when: int | str) -> Markup:
    """Of milliseconds since 1970, or of ISO 8601. The script turns it into local time."""
    time = datetime.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when // 1000, UTC)
    return Markup('<time datetime="{}">{}</time>').format(time.isoformat(), f"{time:%Y-%m-%d %H:%M} UTC")


def clip(text: str, longest: int = _LONGEST_VALUE) -> str:
    return text if len(text) <= longest else f"{text[:longest]}… ({plural(len(text) - longest, 'more character')})"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


def field_label(field: str) -> str:
    """Of a diff's field: "displayName" is "Display name", and "attributes.Row Count" is "Row Count"."""
    return field.partition(".")[2] or re.sub("(?=[A-Z])", " ", field).capitalize()


class Excerpt(NamedTuple):
    values: list[str]
    more: int


class Contrast(NamedTuple):
    gone: Excerpt
    come: Excerpt
    kept: int
    """How many values of a list are on both sides."""


def contrast(field: dict[str, Any]) -> Contrast:
    """What differs between a field's before and after, cut to size without losing where the difference starts."""
    before, after = (_as_list(field[side]) for side in ("before", "after"))
    kept = set(before) & set(after)
    gone, come = ([value for value in values if value not in kept] for values in (before, after))
    if len(gone) == len(come) == 1 and max(len(gone[0]), len(come[0])) > _LONGEST_VALUE:
        start = len(os.path.commonprefix([*gone, *come])) - _CONTEXT  # noqa: RUF071  (these are not paths)
        if start > 0:
            gone, come = [f"…{gone[0][start:]}"], [f"…{come[0][start:]}"]
    return Contrast(_excerpt(gone), _excerpt(come), len(kept))


def _as_list(value: object) -> list[str]:
    return [] if value is None else list(map(str, value if isinstance(value, list) else [value]))


def _excerpt(values: list[str]) -> Excerpt:
    # Invisible characters are spelled out, or the two sides might look the same.
    return Excerpt([printable(clip(value)) for value in values[:_MOST_VALUES]], max(len(values) - _MOST_VALUES, 0))


FILTERS: dict[str, Callable[..., Any]] = {
    "number": "{:,}".format,
    "plural": plural,
    "rich_text": rich_text,
    "moment": moment,
    "clip": clip,
    "indented_json": partial(json.dumps, indent=2, ensure_ascii=False),
    "sentence": sentence,
    "field_label": field_label,
    "contrast": contrast,
    "message": advice.message,
    "advice": advice.sentence,
}
