"""Checking a document: jsonschema-rs accepts quickly, and jsonschema explains what it does not accept."""

import json
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import jsonschema_rs

from importer.report.problem import Fault


@cache
def published(name: str) -> dict[str, Any]:
    here = Path(__file__).parent
    # A wheel carries the schemas inside the package; a checkout has them beside it.
    folder = here / "published" if (here / "published").is_dir() else here.parents[1] / "jsonschema"
    document: dict[str, Any] = json.loads((folder / f"{name}.schema.json").read_bytes())
    return document


def _compile(
    schema: str | dict[str, Any], definition: str | None
) -> tuple[dict[str, Any], jsonschema_rs.Draft202012Validator]:
    whole = published(schema) if isinstance(schema, str) else schema
    document = {"$defs": whole["$defs"], **whole["$defs"][definition]} if definition else whole
    return document, jsonschema_rs.Draft202012Validator(document)


_compile_once = cache(_compile)  # the commands' schemas would take a tenth of a small job's time


class Schema:
    def __init__(self, schema: str | dict[str, Any], definition: str | None = None) -> None:
        """A schema, given whole or by its name in `jsonschema/`, or one of its `$defs`."""
        compiled = _compile_once(schema, definition) if isinstance(schema, str) else _compile(schema, definition)
        self.document, self._fast = compiled
        self.accepts = self._fast.is_valid
        self._explained: dict[tuple[Any, ...], list[Fault]] = {}

    def explain(self, instance: Any) -> list[Fault]:
        """All that is wrong with a document."""
        from importer.schemas.explanations import explain

        # Generated files repeat one mistake in every command, and explaining is slow.
        symptoms = tuple((*error.instance_path, error.message) for error in self._fast.iter_errors(instance))
        if symptoms not in self._explained:
            if len(self._explained) > 1000:
                self._explained.clear()
            self._explained[symptoms] = explain(self._thorough.iter_errors(instance)) if symptoms else []
        return self._explained[symptoms]

    @cached_property
    def _thorough(self) -> Any:
        import jsonschema

        return jsonschema.Draft202012Validator(self.document)
