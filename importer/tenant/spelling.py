"""A tenant may store a value in a spelling of its own: HTML tidied, a number rounded, a date without its time.

The catalog keeps the value as it was written, and the base notes the tenant's spelling beside it. As long as the tenant
holds exactly that, it has not changed the field. So the value is neither sent again nor pulled back.
"""

import html
import re
from contextlib import suppress

from importer.tenant import items
from importer.tenant.items import SPELLING, Fields, TrackedItem

_HTML_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_TIME_OF_DAY = re.compile(r"(?<=^\d{4}-\d\d-\d\d)T[\d:.]+Z$")


def in_our_spelling(item: TrackedItem, found: Fields, *, is_accepted: bool = False) -> Fields:
    """The fields that were `found` on the tenant, with each of our values spelled as we wrote it.

    A spelling is learned only from a value that a push has just sent. `is_accepted` says that all of that push went
    through. Otherwise a field that is as it was has not arrived, however alike the two values are.
    """
    base, sent = item.base, item.sent or {}
    for key, stored in found.items():
        if key in base and base.get(SPELLING + key) == stored:
            found = found | {key: base[key], SPELLING + key: stored}
        is_awaited = key in sent and sent[key] not in (base.get(key), found[key])
        may_have_arrived = is_accepted or found[key] != base.get(key)
        if is_awaited and may_have_arrived and _is_text(key) and _gist(stored) == _gist(sent[key]):
            found = found | {key: sent[key], SPELLING + key: stored}
    return found


def _is_text(key: str) -> bool:
    return key[0] == items.ATTRIBUTE or key in (items.NAME, items.DISPLAY_NAME, items.DESCRIPTION)


def _gist(values: list[str]) -> list[str]:
    """What all spellings of these values have in common."""

    def gist(value: str) -> str:
        text = "".join(_HTML_TAG.sub("", html.unescape(_TIME_OF_DAY.sub("", value))).split())
        with suppress(ValueError):
            return repr(float(text))  # Collibra keeps a double
        return text

    return sorted(map(gist, values))
