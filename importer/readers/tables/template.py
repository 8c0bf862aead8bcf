"""A template: commands whose texts hold `${3}` or `${Header name}`."""

import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from importer.errors import InputError
from importer.kinds import CONTAINER_FIELD, KIND_NAMES
from importer.model.model import Model
from importer.readers.json_file import JsonFile
from importer.readers.json_scanner import TOO_DEEP
from importer.readers.json_values import is_too_deep
from importer.readers.objects import Objects
from importer.readers.origin import Origin
from importer.report.problem import Problem

Raw = dict[str, Any]
Template = list[Raw]
TemplateInput = str | os.PathLike[str] | Origin | Sequence[Mapping[str, Any]]

PLACEHOLDER = re.compile(r"\$\{([^{}]+)\}")
WITHOUT_DOLLAR = re.compile(r"\{[0-9]{1,5}\}")
WHEN = "$when"
"""The key of a command's condition: by placeholder, the texts that its cell may have, or true for any filled cell."""
CONTAINER_FIELDS = {KIND_NAMES[kind]: field for kind, field in CONTAINER_FIELD.items()}
MAX_TEMPLATE_BYTES = 4 * 2**20


def load_template(given: TemplateInput | None, text: str | None) -> Template | None:
    if text is not None:
        source = JsonFile(Origin.of_stream(io.BytesIO(text.encode(errors="surrogatepass")), "<template>"))
    elif isinstance(given, str | os.PathLike | Origin):
        source = JsonFile(given if isinstance(given, Origin) else Origin.of_path(given))
    elif given is not None:
        source = Objects(given, "<template>")
    else:
        return None
    problems: list[Problem] = []
    try:
        if source.origin.size > MAX_TEMPLATE_BYTES:
            raise InputError(Problem("limit", f"a template is at most {MAX_TEMPLATE_BYTES >> 20} MB"))
        template = list(source.read(Model(), problems))
        problems = [problem for problem in problems if problem.severity == "error"] + list(_faults(template))
        source.locate(Model(), problems)
    except InputError as error:
        problems = error.problems
    for problem in problems:
        problem.file, problem.command = source.origin.name, None
    if problems:
        raise InputError(*problems)
    return template


def _faults(template: list[Any]) -> Iterator[Problem]:
    for number, command in enumerate(template, 1):
        if not isinstance(command, dict) or "resourceType" not in command:
            yield Problem("template", 'a template is an array of commands, each with a "resourceType"', command=number)
        elif is_too_deep(command):
            yield Problem("limit", TOO_DEEP, command=number)
            return
        elif not isinstance(when := command.get(WHEN, {}), dict) or not all(map(_is_condition, when, when.values())):
            message = f'"{WHEN}" is such as {{"${{Kind}}": ["Table", "View"], "${{Schema}}": true}}'
            yield Problem("template", message, command=number, path=f"/{WHEN}")
    if not any(placeholders(template)):
        yield Problem("template", "this template has no placeholder, such as ${1} or ${Name}")


def _is_condition(key: str, texts: Any) -> bool:
    is_list = isinstance(texts, list) and all(isinstance(text, str) for text in texts)
    return bool(PLACEHOLDER.fullmatch(key)) and (texts is True or is_list)


def texts(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, list | dict):
        for child in [*node, *node.values()] if isinstance(node, dict) else node:
            yield from texts(child)


def pieces(text: str) -> list[str]:
    """Split a text into constant pieces and placeholder names, by turns. Collibra also writes `{1}` for `${1}`."""
    return PLACEHOLDER.split("$" + text if WITHOUT_DOLLAR.fullmatch(text) else text)


def placeholders(node: Any) -> list[str]:
    return [name for text in texts(node) for name in pieces(text)[1::2]]


def number_of(placeholder: str) -> int | None:
    return int(placeholder) if re.fullmatch(r" *[0-9]{1,9} *", placeholder) else None


def attribute_columns(template: Template) -> Iterator[tuple[int, str]]:
    """Each numbered column that feeds an attribute, with the attribute's key."""
    for command in template:
        attributes = command.get("attributes")
        for key, listed in attributes.items() if isinstance(attributes, dict) else ():
            yield from ((number - 1, key) for name in placeholders(listed) if (number := number_of(name)))
