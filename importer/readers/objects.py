"""Commands given as Python objects."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from importer.errors import InputError
from importer.model.model import Model
from importer.readers.fingerprints import Sieve, Sifted
from importer.readers.json_file import JsonFile
from importer.readers.json_scanner import TOO_DEEP
from importer.readers.origin import Origin
from importer.report.problem import Problem


class Objects(JsonFile):
    """Commands that are first written to a temporary file, so that a slow generator never holds the write lock."""

    def __init__(self, commands: Iterable[Any], name: str = "<commands>") -> None:
        with tempfile.TemporaryFile() as file:
            file.write(b"[")
            for number, command in enumerate(commands, 1):
                try:
                    file.write((b"," if number > 1 else b"") + _encode(command))
                except RecursionError:
                    raise InputError(Problem("limit", TOO_DEEP, file=name, command=number)) from None
                except (TypeError, ValueError) as error:
                    message = f"this is not JSON: {error}"
                    raise InputError(Problem("schema", message, file=name, command=number)) from None
            file.write(b"]")
            super().__init__(Origin.of_temporary(file, name))

    def sift(self, model: Model, problems: list[Problem], sieve: Sieve | None) -> Iterator[tuple[Sifted, Any]]:
        try:
            yield from super().sift(model, problems, sieve)
        except InputError as error:
            error.problems[0].line = error.problems[0].column = None
            raise

    def locate(self, model: Model, problems: list[Problem]) -> None:
        """Objects have no lines."""


def _plain(value: object) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def _encode(command: Any) -> bytes:
    try:
        return msgspec.json.encode(command, enc_hook=_plain)
    except UnicodeEncodeError:
        return json.dumps(command, default=str).encode()  # escapes a lone surrogate, for the reader to report
