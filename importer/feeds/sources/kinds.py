"""The reader for each type of source."""

from importlib import import_module
from pathlib import Path

from importer.feeds.expressions.expression import Data
from importer.feeds.plugin.source import Reader

# By name, so that a feed of files does not wait for httpx to load.
READERS = {
    "csv": "spreadsheets.source.Spreadsheet",
    "excel": "spreadsheets.source.Spreadsheet",
    "json": "documents.json_files.Json",
    "jsonl": "documents.json_files.JsonLines",
    "yaml": "documents.yaml_file.Yaml",
    "cdc": "debezium.source.Debezium",
    "rest": "rest.source.Rest",
    "sql": "databases.sql.Query",
    "schema": "databases.schema.Tables",
}


def reader_for(settings: Data, folder: Path) -> Reader:
    module, name = READERS[settings["type"]].rsplit(".", 1)
    reader: Reader = getattr(import_module(f"{__package__}.{module}"), name)(settings, folder)
    return reader
