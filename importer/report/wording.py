"""The small phrases that messages are made of."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby, zip_longest

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\xa0\u200b-\u200f\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")
_FLAG = re.compile("--[a-z-]+( or --no-[a-z-]+)?")
_LONGEST_QUOTE = 120


def printable(text: str) -> str:
    """Users' text with whatever would steer a terminal, or not show at all, spelled out."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def without_workflow_commands(line: str) -> str:
    """In a log, GitHub's runner obeys `::` at the start of a line, and `##[` anywhere in it."""
    return re.sub(r"(?m)^(\s*:):", r"\1\\u003a", line).replace("##[", "##\\u005b")


class FlaggedText(str):
    """A message that knows where it names command-line flags, so that a page or a feed can use its own words."""

    flags: list[tuple[int, int]]


def with_flags(template: str, *values: object) -> FlaggedText:
    """Fill in each `{}` of a message that names flags. A value, which may be a user's text, is never taken for one."""
    text, flags = "", []
    for literal, value in zip(template.split("{}"), (*values, ""), strict=True):
        flags += [(len(text) + flag.start(), len(text) + flag.end()) for flag in _FLAG.finditer(literal)]
        text += literal
        if isinstance(value, FlaggedText):
            flags += [(len(text) + start, len(text) + end) for start, end in value.flags]
        text += str(value)
    message = FlaggedText(text)
    message.flags = flags
    return message


def quote(value: object) -> str:
    return printable(json.dumps(clipped(str(value), _LONGEST_QUOTE), ensure_ascii=False))


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    if noun.endswith(("ty", "ry")):
        return f"{count:,} {noun[:-1]}ies"
    return f"{count:,} {noun}{'es' if noun.endswith(('ch', 's')) else 's'}"


def article(noun: str) -> str:
    return f"{'an' if noun[0].lower() in 'aeio' else 'a'} {noun}"


def listing(items: Iterable[str], conjunction: str = "and", most: int = 10) -> str:
    shown = list(items)
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def spans(ascending: Iterable[int]) -> Iterator[str]:
    """Such as `2-5` and `9`."""
    for _, run in groupby(enumerate(ascending), lambda pair: pair[1] - pair[0]):
        numbers = (number for _, number in run)
        first = next(numbers)
        last = max(numbers, default=first)
        yield f"{first}-{last}" if last > first else str(first)


def where_they_differ(texts: list[str], length: int) -> list[str]:
    """Each cut to this length, from a little before the first difference."""
    start = 0
    if max(map(len, texts)) > length:
        pairs = zip_longest(texts[0], texts[-1])
        alike = next((at for at, (old, new) in enumerate(pairs) if old != new), 0)
        start = max(alike - length // 4, 0)
    return ["..." * bool(start) + clipped(text[start:], length) for text in texts]


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def nearest(word: str, candidates: Collection[str], most: int = 3) -> list[str]:
    from rapidfuzz import fuzz, process  # only a job with problems needs it

    names = candidates if isinstance(candidates, list) else sorted(candidates)
    matches = process.extract(word[:300], names, scorer=fuzz.ratio, processor=str.casefold, score_cutoff=65, limit=most)
    return [match for match, score, _ in matches if score >= matches[0][1] - 5]


def did_you_mean(word: str, candidates: Collection[str]) -> str:
    return suggesting(nearest(word, candidates))


def suggesting(names: list[str]) -> str:
    return f"; did you mean {listing(map(quote, names), 'or')}?" if names else ""
