"""A YAML file, of one document or several."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from importer.feeds.definition.yaml_values import FastLoader, YamlValues
from importer.feeds.expressions.expression import as_list
from importer.feeds.plugin import Address, Draft
from importer.feeds.sources.documents.records import DocumentSource, records_in, records_path
from importer.report.problem import Fault

MAX_BYTES = 16 * 2**20  # a parsed document takes up to a hundred times its size


class YamlSource(DocumentSource):
    schema = Path(__file__).with_name("yaml.schema.json")

    @classmethod
    def recognize(cls, address: Address) -> Draft | None:
        if not address.text or address.suffix not in (".yaml", ".yml"):
            return None
        settings = {"path": str(address.path)}
        source = cls({"type": "yaml", **settings}, Path())
        with source.reporting():
            documents = [document for document, _ in source._documents()]
        if not address.records and len(documents) > 1 and all(isinstance(one, dict) for one in documents):
            return Draft(settings)
        return Draft(settings | {"records": address.records or records_path(documents[0])})

    def records(self) -> Iterator[Any]:
        documents = self._documents()
        for document, line in documents:
            try:
                is_record = self._records is None and len(documents) > 1 and isinstance(document, dict)
                yield from [document] if is_record else as_list(records_in(document, self._records))
            except Fault as fault:
                raise self.error(fault.code, fault.message, line) from None

    def _documents(self) -> list[tuple[Any, int]]:
        """Each with its first line."""
        with self.open_text() as stream:
            if len(text := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise self.error("limit", f"a YAML source is limited to {MAX_BYTES >> 20} MB; JSON has no limit")
        parsed = YamlValues(text, self.settings["path"]).documents(FastLoader)
        documents = [(document, mark.line + 1) for document, mark in parsed if document is not None]
        if not documents:
            raise self.error("syntax", "the file is empty")
        return documents
