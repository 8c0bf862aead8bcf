"""Which commands a job left out, in a form that stays short for any number of them."""

from collections.abc import Iterator

from importer.applier.problems.failures import Failures
from importer.model.model import Model
from importer.readers.folder import Folder
from importer.readers.source import Tabular
from importer.report.wording import spans


def skipped(failures: Failures, model: Model) -> Iterator[dict[str, str]]:
    """For each file with failed commands, their numbers and, for a table, their rows."""
    source, failed = failures.source, failures.failed
    for file, numbers in source.by_file(failed) if isinstance(source, Folder) else [(source, failed)]:
        if numbers:
            rows = {"rows": ",".join(spans(file.rows_of(model, numbers)))} if isinstance(file, Tabular) else {}
            yield {"file": file.origin.name, "commands": ",".join(spans(numbers))} | rows
