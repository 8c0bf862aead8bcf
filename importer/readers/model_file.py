"""A model file, or a saved REST listing of types."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from importer.errors import InputError, faults_as_errors
from importer.model.listings import from_listing, is_listing
from importer.model.loading import Document
from importer.readers.json_file import open_text
from importer.readers.json_positions import Positions
from importer.readers.json_scanner import MAX_COMMAND_BYTES, TOO_DEEP, space_end
from importer.readers.json_values import is_too_deep, keep_repeats, pool_repeats, scrub_text
from importer.readers.origin import Origin
from importer.report.problem import Problem
from importer.schemas.schema import Schema

ModelInput = str | os.PathLike[str] | Mapping[str, Any]

_ARCHIVE = (
    "this is an archive, such as Collibra's model archive (.cma), which cannot be read; save the tenant's answers to"
    " GET /rest/2.0/assetTypes, /attributeTypes, /relationTypes and so on as JSON files, and load those"
)


@contextmanager
def model_document(source: ModelInput) -> Iterator[Document]:
    """The checked document. An `InputError` raised in the block has its problems placed in the file too."""
    origin = None if isinstance(source, Mapping) else Origin.of_path(source)
    text, has_places = "", False
    try:
        text = _text(origin) if origin else json.dumps(source, default=str)
        document = _parse(text)
        if is_listing(document):
            with faults_as_errors():
                document = from_listing(document)
        else:
            has_places = origin is not None
        if faults := Schema("model").explain(document):
            raise InputError(*(fault.problem() for fault in faults))
        yield document
    except InputError as error:
        positions = Positions(text, space_end(text, 0))
        for problem in error.problems:
            problem.file = origin.name if origin else "<model>"
            if has_places:
                offset = positions.offset(problem.path or "")
                problem.line, problem.column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
        raise


def model_digest(source: ModelInput) -> str:
    """A fingerprint of a model file. A pipe cannot be read twice, so its name stands for it."""
    if isinstance(source, Mapping) or not Path(source).is_file():
        return repr(source)
    return Origin.of_path(source).digest()


def _text(origin: Origin) -> str:
    with origin.open() as file:
        if file.read(4) == b"PK\x03\x04" or origin.name.lower().endswith(".cma"):
            raise InputError(Problem("syntax", _ARCHIVE))
    if origin.size > MAX_COMMAND_BYTES:
        raise InputError(Problem("limit", f"a model file is limited to {MAX_COMMAND_BYTES >> 20} MB"))
    with open_text(origin) as stream:
        return stream.read()


def _fraction(text: str) -> float:
    if len(text) > 4300:  # as for a whole number
        raise ValueError
    return float(text)


def _parse(text: str) -> Any:
    try:
        document = json.loads(text, object_pairs_hook=keep_repeats, parse_float=_fraction)
    except json.JSONDecodeError as error:
        message = f"this is not JSON: {error.msg}"
        raise InputError(Problem("syntax", message, line=error.lineno, column=error.colno)) from None
    except ValueError:
        raise InputError(Problem("limit", "a number has more digits than the limit of 4,300")) from None
    except RecursionError:
        raise InputError(Problem("limit", TOO_DEEP)) from None
    if is_too_deep(document):
        raise InputError(Problem("limit", TOO_DEEP))
    problems = [fault.problem() for fault in scrub_text(document)]
    problems += [Problem(p.code, p.message, path=p.path) for p in pool_repeats(document, 0) if p.severity == "error"]
    if problems:
        raise InputError(*problems)
    return document
