"""Display formats that make a code of a number, as 000 does of 7, or "ID-"00\\-000."""

import re

_LITERAL = r'"[^"]*"|\\.|[- ()/]'
_PIECE = re.compile(f"0|{_LITERAL}")


def is_padding(code: str) -> bool:
    pieces = _PIECE.findall(code)
    return "".join(pieces) == code and pieces.count("0") > 1


def padded(number: int, code: str) -> str:
    pieces = _PIECE.findall(code)
    zeros = pieces.count("0")
    text = f"{number:0{zeros}}"
    digits = iter([text[: 1 - zeros], *text[1 - zeros :]])  # the first zero takes what the others have no room for
    return "".join(next(digits) if piece == "0" else piece.strip('"').removeprefix("\\") for piece in pieces)
