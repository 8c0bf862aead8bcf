"""A YAML file, of one document or several."""

from collections.abc import Generator
from typing import Any

from importer.feeds.definition.yaml_values import FastLoader, YamlValues
from importer.feeds.expressions.expression import Expression, as_record
from importer.feeds.plugin.source import Record, records_in
from importer.feeds.sources.documents.json_files import DocumentReader
from importer.report.problem import Fault

MAX_BYTES = 16 * 2**20  # a parsed document takes up to a hundred times its size


class Yaml(DocumentReader):
    def records(self, cursor: Expression | None = None, since: Any = None) -> Generator[Record, None, None]:
        documents, number = self.documents(), 0
        for document, line in documents:
            try:
                is_record = self._records is None and len(documents) > 1 and isinstance(document, dict)
                selected = document if is_record else records_in(document, self._records)
            except Fault as fault:
                raise self.error(fault.code, fault.message, line) from None
            for value in selected if isinstance(selected, list) else [selected]:
                yield Record(as_record(value), number := number + 1)

    def documents(self) -> list[tuple[Any, int]]:
        """Each with its first line."""
        with self._text() as stream:
            if len(text := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise self.error("limit", f"a YAML source is limited to {MAX_BYTES >> 20} MB; JSON has no limit")
        parsed = YamlValues(text, self.settings["path"]).documents(FastLoader)
        documents = [(document, mark.line + 1) for document, mark in parsed if document is not None]
        if not documents:
            raise self.error("syntax", "the file is empty")
        return documents
