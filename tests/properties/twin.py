"""Doing a job twice: with receipts on a catalog, and without them on a copy of it."""

import json
import re
import shutil
import sys
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from unittest.mock import patch

import msgspec
from pyroaring import BitMap64

from importer import Catalog
from importer.ownership.state import State
from importer.receipts.receipts import Receipts
from importer.store import rows
from importer.sync import skipping

_TABLES = (rows.Resource, rows.Relation, rows.Mapping, rows.Claim, rows.Mark, rows.Sync, rows.Batch)
_SLOT = 2**36
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_TIME = re.compile(r"(?<![-\w])1\d{12}\b")  # in milliseconds
_WORDS = re.compile(_UUID + r"|(?<=replaced )[0-9a-f]{8}|\d+")


@dataclass
class Twin:
    path: Path
    chunk_size: int = 2000
    skipped: int = 0
    """By the last job."""
    retries: int = 0

    def __post_init__(self):
        self.catalog = Catalog(self.path, chunk_size=self.chunk_size)
        self._copy = Catalog(self.path.with_name("copy.db"), chunk_size=self.chunk_size)

    def do(self, job):
        """`job` takes a catalog, and returns a report."""
        self.skipped = self.retries = 0
        void_disturbed = Receipts.void_disturbed

        def counting(receipts):
            self.skipped = len(receipts.skipped)
            self.retries += (again := void_disturbed(receipts))
            return again

        with patch.object(skipping, "LEAST_BYTES", 0), patch.object(Receipts, "void_disturbed", counting):
            return job(self.catalog)

    def compare(self, job):
        """Both must give the same report and the same rows, but for the keys and ids of new ones."""
        shutil.copy(self.path, self.path.with_name("copy.db"))
        copy = self._copy
        with copy.database.read() as store:
            first_pk = next(store.pks)
        with patch.object(skipping, "LEAST_BYTES", sys.maxsize):
            expected = _result(copy, job(copy), first_pk)
        report = self.do(job)
        found = _result(self.catalog, report, first_pk)
        assert found == expected, "\n".join(unified_diff(expected, found, "without receipts", "with them", n=0))
        return report


def _result(catalog, report, first_pk):
    with catalog.database.read() as store:
        stored = [row for table in _TABLES for row in store.scan(table)]
    new = sorted((row for row in stored if first_pk <= row.pk < _SLOT), key=lambda row: row.pk)
    names = {report.job: "job"}
    for rank, row in enumerate(new):
        uuid = getattr(row, "uuid", "")
        names |= dict.fromkeys((str(row.pk), uuid, uuid[-8:]), f"new{rank}")
    if report.dry_run:  # its new rows are not stored
        known = {getattr(row, "uuid", "") for row in stored}
        names |= {id: "new" for id in re.findall(_UUID, str(report.to_dict())) if id not in known}
    lines = [json.dumps(report.to_dict(), default=str), *map(_line, stored)]
    lines = [_TIME.sub("now", line) for line in lines]
    return [_WORDS.sub(lambda word: names.get(word[0], word[0]), line) for line in lines]


def _line(row):
    fields = msgspec.structs.asdict(row)
    fields |= {"pk": divmod(row.pk, _SLOT)}
    if isinstance(row, rows.Sync):
        fields["state"] = msgspec.to_builtins(State.of(row), enc_hook=list)
    elif isinstance(row, rows.Batch):
        fields["listed"] = list(BitMap64.deserialize(row.listed))
    return f"{type(row).__name__} {fields}"
