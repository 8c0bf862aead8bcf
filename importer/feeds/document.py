"""A YAML file as plain values, each of which knows its line."""

import os
import re
from typing import Any

import yaml

from importer.errors import InputError
from importer.readers.json_file import undecodable
from importer.readers.json_scanner import MAX_DEPTH, TOO_DEEP, as_text
from importer.readers.json_values import UNSTORABLE
from importer.readers.origin import Origin
from importer.report.problem import Fault, Problem, pointer
from importer.report.wording import quote

MAX_BYTES = 2**20
_MOST_VALUES = 200_000  # aliases can multiply a small file
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?")
_QUOTE_IT = 'text that starts with a placeholder needs quotes, as in "{name}"'


class Document:
    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self._marks: dict[str, yaml.Mark] = {}
        try:
            root = yaml.compose(text, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            assert mark is not None
            line = "".join(text.split("\n")[mark.line : mark.line + 1])
            advice = f"; {_QUOTE_IT}" if re.search(r":\s+\{[^:]*\}", line) else ""
            advice = "; indent with spaces, not tabs" if "\t" in line else advice
            advice = advice or "; the file has a no-break space, which is no space to YAML" * ("\xa0" in text)
            raise self._error("syntax", f"this is not YAML: {error.problem}{advice}", mark) from None
        except yaml.reader.ReaderError as error:
            line_number = text.count("\n", 0, error.position) + 1
            raise InputError(
                Problem("syntax", f"this is not YAML: {error.reason}", file=name, line=line_number)
            ) from None
        except RecursionError:
            raise InputError(Problem("limit", TOO_DEEP, file=name)) from None
        if root is None:
            raise InputError(Problem("syntax", "the file is empty; `importer feed init` prints a feed", file=name))
        self.data: Any = self._value(root, "", root.start_mark)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Document":
        origin = Origin.of_path(path)
        if origin.size > MAX_BYTES:
            raise InputError(Problem("limit", f"a feed file is limited to {MAX_BYTES >> 20} MB", file=origin.name))
        try:
            with as_text(origin.open()) as stream:
                return cls(stream.read(), origin.name)
        except UnicodeError:
            problem = undecodable(origin)
            problem.file = origin.name
            raise InputError(problem) from None

    def problem(self, fault: Fault) -> Problem:
        return self.place(fault.problem(), fault.path)

    def place(self, problem: Problem, path: str) -> Problem:
        """Point a problem at a value, or at the nearest one around it."""
        while path not in self._marks:
            path = path.rpartition("/")[0]
        problem.file, problem.line, problem.column = self.name, self._marks[path].line + 1, self._marks[path].column + 1
        return problem

    def _value(self, node: yaml.Node, path: str, mark: yaml.Mark) -> Any:
        self._marks[path] = mark
        if path.count("/") > MAX_DEPTH:
            raise self._error("limit", TOO_DEEP, mark)
        if len(self._marks) > _MOST_VALUES:
            raise self._error("limit", f"a feed file is limited to {_MOST_VALUES:,} values", mark)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, path + pointer(n), item.start_mark) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path)
        text = self._text(node)
        if getattr(node, "style", None):
            return text
        # YAML 1.1 would turn NO into false, 007 into 7 and 1.10 into 1.1. Here they stay as they were typed.
        if number := _NUMBER.fullmatch(text):
            value = float(text) if number[2] else int(text)
            return value if str(value) == text else text
        return _WORDS.get(text.lower(), text)

    def _mapping(self, node: yaml.MappingNode, path: str) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or (node.flow_style and key.end_mark.index == value.end_mark.index):
                raise self._error("syntax", f"this key has no value; {_QUOTE_IT}", key.start_mark)
            name = self._text(key)
            if name in own:
                raise self._error("conflict", f"the key {quote(name)} is repeated", key.start_mark)
            content = self._value(value, path + pointer(name), key.start_mark)
            if name == "<<" and isinstance(content, dict):
                merged |= content
            else:
                own[name] = content
        return merged | own

    def _text(self, node: yaml.Node) -> str:
        if UNSTORABLE.search(node.value):
            raise self._error("bad-value", "text cannot hold NUL or half of a surrogate pair", node.start_mark)
        return str(node.value)

    def _error(self, code: str, message: str, mark: Any) -> InputError:
        return InputError(Problem(code, message, file=self.name, line=mark.line + 1, column=mark.column + 1))
