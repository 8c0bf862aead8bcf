"""A YAML file as plain values, each of which knows its line."""

import os
from typing import Self

import yaml

from importer.errors import InputError
from importer.feeds.definition.yaml_values import YamlValues
from importer.readers.json_file import open_text
from importer.readers.origin import Origin
from importer.report.problem import Fault, Problem

MAX_BYTES = 2**20


class YamlDocument:
    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self._marks: dict[str, yaml.Mark] = {}
        values = YamlValues(text, name, self._marks)
        documents = list(values.documents())
        if not documents:
            raise InputError(Problem("syntax", "the file is empty; `importer feed init` prints a feed", file=name))
        if len(documents) > 1:
            raise values.error("syntax", "a feed file holds one YAML document, and this is another", documents[1][1])
        self.data = documents[0][0]

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        origin = Origin.of_path(path)
        if origin.size > MAX_BYTES:
            raise InputError(Problem("limit", f"a feed file is limited to {MAX_BYTES >> 20} MB", file=origin.name))
        with open_text(origin) as stream:
            return cls(stream.read(), origin.name)

    def problem(self, fault: Fault) -> Problem:
        return self.place(fault.problem(), fault.path)

    def place(self, problem: Problem, path: str) -> Problem:
        """Point a problem at a value, or at the nearest one around it."""
        while path not in self._marks:
            path = path.rpartition("/")[0]
        problem.file, problem.line, problem.column = self.name, self._marks[path].line + 1, self._marks[path].column + 1
        return problem
