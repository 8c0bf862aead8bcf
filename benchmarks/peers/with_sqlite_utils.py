"""sqlite-utils: upserts into three tables, in one transaction."""

import sys

from sqlite_utils import Database

from benchmarks.peers.records import KEYS, pages

_, source, destination = sys.argv
database = Database(destination)
database.enable_wal()
database.execute("PRAGMA cache_size=-65536")
with database.atomic():
    for table, records in pages(source):
        database.table(table).upsert_all(records, pk=KEYS[table], batch_size=2000)
database.close()
