"""dlt: a merge into three tables, through its SQLAlchemy destination."""

import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.peers.records import KEYS, pages

_, source, destination = sys.argv
os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
os.environ["LOAD__WORKERS"] = "1"  # several would wait for each other's locks on SQLite
os.environ["DLT_DATA_DIR"] = str(Path(destination).parent)
warnings.filterwarnings("ignore", "implicitly coercing SELECT")  # SQLAlchemy's, about dlt's own query

import dlt  # noqa: E402 - it reads its settings as it loads


@dlt.resource
def warehouse() -> Iterator[Any]:
    for table, records in pages(source):
        hints = dlt.mark.make_hints(table_name=table, primary_key=KEYS[table], write_disposition="merge")
        yield dlt.mark.with_hints(records, hints, create_table_variant=True)


# Without the keys, a merge into filled tables is quadratic.
target = dlt.destinations.sqlalchemy(f"sqlite:///{destination}", create_primary_keys=True)
dlt.pipeline("warehouse", destination=target, dataset_name="main").run(warehouse)
