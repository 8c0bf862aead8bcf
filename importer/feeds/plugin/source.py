"""The base classes of every type of source."""

import json
import traceback
from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import entry_points
from io import TextIOWrapper
from pathlib import Path
from typing import Any, ClassVar

from importer.errors import UNREACHABLE, CatalogError, InputError
from importer.feeds.expressions.expression import Data, as_record
from importer.feeds.plugin.address import Address, Draft
from importer.feeds.plugin.memory import Memory
from importer.feeds.plugin.records import Record, SkipRisk
from importer.model.model import Model
from importer.ownership.databases import DatabaseName
from importer.readers.json_file import open_text
from importer.readers.json_scanner import TOO_DEEP
from importer.readers.origin import Origin
from importer.remote.secrets import Secrets
from importer.report.hint import Hint
from importer.report.ledger import MOST_LISTED, shortened
from importer.report.problem import Fault, Problem
from importer.report.wording import quote

GROUP = "importer.sources"


class FeedSource(ABC):
    """One read of one feed's source. Making it checks the settings; only `records` touches the source."""

    schema: ClassVar[Data | Path] = {}
    """The JSON Schema of its settings, or a file that holds it."""
    unit = "record"
    """What problems call a record, as in "row 7"."""
    is_stream = False
    """Its records are events: the last of a key wins, and a read is never all that exists."""
    is_general = False
    """`feed init` asks it only about addresses that no specific type has recognized."""
    domain_type = "Data Asset Domain"
    """Of the domain that `feed init` creates."""
    sync_defaults: ClassVar[Data] = {}
    """What its feeds' `sync` holds, unless they say otherwise."""
    fixed_fields_note: ClassVar[str | None] = None
    """If its records' fields are its own, and not the user's columns: what the feed's page says about them."""

    def __init__(self, settings: Data, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        self.secrets = Secrets()
        self.file: str | None = None
        """The file that its problems point to, if it reads one."""
        self.warnings: list[Problem] = []
        self.remembered: Data = {}
        """What earlier runs gave to `remember`."""
        self.to_remember: Data = {}
        self.reset_hint: Hint | None = None
        self.memory = Memory()
        """For more than `remember` should hold. It is empty outside a run, as in a preview."""
        self.since: Any = None
        """Where the feed's cursor starts. Records below it may be left out."""
        self.cursor_column: str | None = None
        self.skip_risk = SkipRisk.NONE
        self.row_key: list[str] = []
        """The primary key of a change stream's rows, if it is known."""
        self.own_domain = ""
        """The name of the feed's `domain`. Without one, that of the feed, after which `feed init` calls it."""
        self.databases: dict[str, DatabaseName] = {}
        """For `match`, by the name of a domain that its records give: the database, if there is more to tell."""

    @abstractmethod
    def records(self) -> Iterable[Any]:
        """All the records, as JSON values or `Record`s. A read that cannot be completed must raise."""

    @classmethod
    def recognize(cls, address: Address) -> Draft | None:
        """For `feed init`: the settings that read this address, if it is of this type."""
        return None

    @classmethod
    def standard_targets(cls, domain: Data) -> list[Data] | None:
        """The targets that a feed gets by giving a `domain`, without spelling them out."""
        return None

    @classmethod
    def database_name(cls, settings: Data) -> DatabaseName | None:
        """The database, if it lists the tables of just one. Feeds with `match` find its domain by this."""
        return None

    def default_targets(self, domain: Data) -> list[Data] | None:
        """For `feed init`, which otherwise infers targets from a sample."""
        return self.standard_targets(domain)

    def without_url_secret(self, prefix: str) -> tuple[Data, str]:
        """For `feed init`, if `url` holds a secret: settings that do not, and what the user must do."""
        variable = f"{prefix}_URL"
        return self.settings | {"url": {"env": variable}}, f"put the URL in the environment variable {variable}"

    def expect(self, model: Model, columns: Collection[str], *, reads_all: bool) -> None:  # noqa: B027
        """Told before a read which columns the feed names, and whether it takes others too."""

    def read(self) -> Generator[Record, None, None]:
        with self.memory.reading(), self.reporting():
            for row, record in enumerate(self.records(), 1):
                yield record if type(record) is Record else Record(as_record(record), row)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turns whatever goes wrong into an `InputError` that shows no secret."""
        try:
            yield
        except (InputError, CatalogError):
            raise
        except Fault as fault:
            raise self.error(fault.code, fault.message) from None
        except RecursionError:
            raise self.error("limit", TOO_DEEP) from None
        except MemoryError:  # no fault of the source's
            raise
        except OSError as error:
            raise self.error(UNREACHABLE, f"cannot read the source: {error}") from None
        except Exception as error:
            raise self.error("plugin", crash_message(self.settings["type"], error)) from None

    def remember(self, **values: Any) -> None:
        """For later runs, if this one commits."""
        self.to_remember |= json.loads(json.dumps(values))

    def place(self, row: int, page: int = 0) -> str:
        return f"page {page}, {self.unit} {row}" if page else f"{self.unit} {row}"

    def error(self, code: str, message: str, line: int | None = None) -> InputError:
        return InputError(Problem(code, self.secrets.hide(message), file=self.file, line=line))

    def refusal(self, message: str) -> InputError:
        """For a source that contradicts what it remembers. The error says that `feed reset` is the way out."""
        error = self.error("conflict", message)
        error.problems[0].hint = self.reset_hint
        return error

    def warn(self, message: str, line: int | None = None) -> None:
        self.warnings.append(Problem("skipped", self.secrets.hide(message), "warning", file=self.file, line=line))
        if len(self.warnings) >= 2 * MOST_LISTED:
            self.warnings = shortened(self.warnings)


class FileSource(FeedSource):
    """One that has a `path`, relative to the feed file."""

    def __init__(self, settings: Data, folder: Path) -> None:
        super().__init__(settings, folder)
        self.file = settings["path"]
        self.path: Path = folder / settings["path"]

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            with super().reporting():
                yield
        except InputError as error:
            for problem in error.problems:
                problem.file, problem.command = self.file, None
                problem.code = UNREACHABLE if problem.code == "unreadable" else problem.code
            raise

    def open_text(self) -> AbstractContextManager[TextIOWrapper]:
        return open_text(Origin.of_path(self.path))


def crash_message(type_name: str, error: BaseException) -> str:
    """Names the last line that the type's own package ran, and not one in a library that it called."""
    packages = {point.module.partition(".")[0] for point in entry_points(group=GROUP, name=type_name)}
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [(frame, line) for frame, line in frames if frame.f_globals.get("__name__", "").partition(".")[0] in packages]
    frame, line = (own or frames)[-1]
    place = f"{Path(frame.f_code.co_filename).name}:{line}"
    return f"the source type {quote(type_name)} failed with {type(error).__name__}: {error} (at {place})"
