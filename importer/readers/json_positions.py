"""Where in a JSON text the value at a path stands."""

from collections import defaultdict
from collections.abc import Iterator

from importer.readers.json_scanner import decoder, space_end
from importer.report.problem import steps_of

_skip = decoder().raw_decode


class Positions:
    """The offsets within one value. Each object or list is scanned once, however many paths go through it."""

    def __init__(self, text: str, *starts: int) -> None:
        self._text, self._starts = text, starts
        self._children: dict[str, Positions] | None = None

    def offset(self, path: str) -> int:
        """The offset of the value at `path` or, where that is absent, of the nearest one around it."""
        node = self
        for step in steps_of(path):
            if step not in (children := node._scanned()):
                break
            node = children[step]
        return node._starts[-1]

    def _scanned(self) -> dict[str, "Positions"]:
        if self._children is None:
            # A repeated key has several starts, and the indexes of its lists run on as they do once pooled.
            starts: defaultdict[str, list[int]] = defaultdict(list)
            for start in self._starts:
                for key, at in self._members(start):
                    starts[str(len(starts)) if key is None else key].append(at)
            self._children = {key: Positions(self._text, *offsets) for key, offsets in starts.items()}
        return self._children

    def _members(self, start: int) -> Iterator[tuple[str | None, int]]:
        text = self._text
        at = space_end(text, start + 1)
        while text[start] in "[{" and text[at] not in "]}":
            key = None
            if text[start] == "{":
                key, at = _skip(text, at)
                at = space_end(text, space_end(text, at) + 1)
            yield key, at
            at = space_end(text, _skip(text, at)[1])
            if text[at] == ",":
                at = space_end(text, at + 1)
