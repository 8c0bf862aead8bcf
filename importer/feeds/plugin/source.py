"""What a run needs from any kind of source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable
from enum import IntEnum, auto
from pathlib import Path
from typing import Any

import msgspec

from importer.errors import InputError
from importer.feeds.expressions.expression import Data, Expression
from importer.model.model import Model
from importer.remote.secrets import Secrets
from importer.report.problem import Fault, Problem
from importer.report.wording import did_you_mean, listing, quote

MOST_READS = 5
"""Of pages that keep shifting."""


class Change(msgspec.Struct, gc=False, omit_defaults=True):
    """What a change event tells beside its row."""

    before: Data | None = None
    """The old row."""
    fillers: tuple[str, ...] = ()
    """The old row's columns whose value may only pad it."""
    is_whole: bool = False
    """The old row is known to be real throughout."""
    follows_delete: bool = False
    """The old row is that of the delete with which a change of key began."""
    is_truncate: bool = False
    is_untyped: bool = False
    """Without a schema, a date is a count of some unit."""


class Record(msgspec.Struct, gc=False):
    data: Data
    row: int
    page: int = 0
    is_deleted: bool = False
    change: Change | None = None
    unavailable: tuple[str, ...] = ()
    """Columns whose value a change stream left out because it had not changed."""
    respell: Callable[[Data], None] | None = None
    """Of a table's row: reads its cells, within a command, as the numbers, dates or lists that they are there."""


class Doubt(IntEnum):
    """Whether a read may have skipped a record that was there throughout."""

    NONE = 0
    PAGED = auto()
    """It took several requests, for pages that cannot shift."""
    ONE_PAGE = auto()
    """Its pages can shift, and the server said that the first was all."""
    MAY_SHIFT = auto()
    """When a record goes, the later ones move up, and one slips onto a page that was read already."""
    SHIFTED = auto()
    """The server's total fell during the read."""


class Reader(ABC):
    """Making one checks its settings and raises `Fault`; only `records` touches the source."""

    unit = "row"

    def __init__(self, settings: Data, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        self.secrets = Secrets()
        self.file: str | None = None
        """What problems call it, if it is a file."""
        self.warnings: list[Problem] = []
        """What the read so far has passed over."""
        self.doubt = Doubt.NONE
        """Of the last read to the end."""

    @abstractmethod
    def records(self, cursor: Expression | None = None, since: Any = None) -> Generator[Record, None, None]:
        """All the records, or raise `InputError`. Those whose `cursor` is below `since` may be left out."""

    def expect(self, model: Model, columns: Collection[str], *, reads_all: bool) -> None:  # noqa: B027
        """Says which columns the feed names, and whether it takes others too. Few sources care."""

    def place(self, row: int, page: int = 0) -> str:
        return f"page {page}, " * bool(page) + f"{self.unit} {row}"

    def error(self, code: str, message: str, line: int | None = None) -> InputError:
        return InputError(Problem(code, self.secrets.hide(message), file=self.file, line=line))

    def warn(self, message: str, line: int | None = None) -> None:
        self.warnings.append(Problem("skipped", self.secrets.hide(message), "warning", file=self.file, line=line))


def table_of(event: Data) -> str:
    source = event["_cdc"]["source"]
    return ".".join(str(source[part]) for part in ("db", "schema", "table") if source.get(part) and source.get("table"))


def identity(record: Any) -> int:
    """Tells a record from others, also if it has a value that differs with each request."""
    id = record.get("id") if type(record) is dict else None
    return hash(msgspec.json.encode(record if id is None else id))


def is_confirmed(read: Iterable[int], later: Iterable[int]) -> bool:
    """Whether a later read has all the identities of this one, in their order. Then no record went or moved during
    this one, so its pages did not shift."""
    rest = iter(later)
    return all(one in rest for one in read)


def records_in(document: Any, path: Expression | None) -> list[Any] | Data:
    """The array of records in a JSON document, or the one object that `path` selects."""
    names = list(document) if isinstance(document, dict) else []
    if path is None:
        arrays = [name for name in names if isinstance(document[name], list)]
        if not isinstance(document, list) and len(arrays) != 1:
            found = f"the arrays {listing(map(quote, arrays))}" if arrays else "no array"
            raise Fault(
                "not-found", f'there is {found} here; say where the records are with "records" ("@" is the whole)'
            )
        records = document[arrays[0]] if arrays else document
    else:
        records = path.value(document)
    if not isinstance(records, list | dict):
        assert path is not None
        advice = did_you_mean(path.text, set(names) - {path.text}) or f"; there is {listing(map(quote, names))}" * bool(
            names
        )
        raise Fault("not-found", f"there are no records at {quote(path.text)}{advice}")
    return records
