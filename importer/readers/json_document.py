"""A JSON document that is held in memory whole, such as a line of a file or a server's answer."""

import re
from typing import Any

import msgspec

from importer.readers.json_scanner import TOO_DEEP
from importer.report.problem import Fault

MAX_DOCUMENT_BYTES = 64 * 2**20
_STRAYS = [((b"NaN", b"Infinity"), "NaN or Infinity"), ((b"/", b"*", b"#"), "a comment"), ((b"```",), "a code fence")]


def parse_json(text: bytes | str) -> Any:
    try:
        return msgspec.json.decode(text)
    except RecursionError:
        raise Fault("limit", TOO_DEEP) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        reason = str(error).removeprefix("JSON is malformed: ")
        raise Fault("syntax", f"this is not JSON: {_cause(text, reason)}") from None


def _cause(text: bytes | str, reason: str) -> str:
    """It never quotes the text, which may echo a secret."""
    if not text.strip():
        return "it is empty"
    if at := re.search(r"\(byte ([0-9]+)\)$", reason):
        rest = (text.encode() if isinstance(text, str) else text)[int(at[1]) :]
        reason = f"{stray} (byte {at[1]})" if (stray := stray_at(rest)) else reason
    return reason[0].lower() + reason[1:]


def stray_at(rest: bytes) -> str | None:
    """What people take for JSON, if the text starts with any."""
    return next((f"it has {what}" for start, what in _STRAYS if rest.startswith(start)), None)
