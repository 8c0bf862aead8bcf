"""JMESPath expressions, alone or as `{placeholders}` in text."""

import json
import re
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions, signature
from jmespath.visitor import Options, TreeInterpreter

from importer.feeds.expressions.keys import entity_id, identifier, text_of
from importer.feeds.expressions.routes import Node, Route, route_of
from importer.report.problem import Fault
from importer.report.wording import did_you_mean, plural, quote

Data = dict[str, Any]
Steps = tuple[str, ...]

VALUE = "_value"
"""The one column of a record that is no object."""
CONTEXT = ("_parent", "_ref", "_cdc", "_cursor")
"""The names that a feed adds to a record, which are no columns."""

_FALSE = {"", "0", "0.0", "false", "f", "no", "n", "off", "null", "none", "nan", "nat", "n/a", "\\n"}
_HEADER = re.compile(r"\w[\w -]*")
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`"""
_IN_PLACEHOLDER = re.compile(_QUOTED + "|[{}]")
# In these, only the first part is evaluated on the record itself.
_CHAINS = ("subexpression", "index_expression", "projection", "filter_projection", "value_projection", "pipe")


class _Functions(Functions):
    def __init__(self, system: str) -> None:
        self._system = system

    @signature({"types": ["string"]}, {"types": [], "variadic": True})
    def _func_ref(self, target: str, *key: Any) -> Any:
        if len(key) == 1 and isinstance(key[0], list):
            return [self._func_ref(target, value) for value in key[0]]
        entity = entity_id(target, key)
        return entity and identifier(self._system, entity)

    @signature({"types": ["string", "null"]}, {"types": ["string"]})
    def _func_split(self, text: str | None, separator: str) -> list[str] | None:
        return [part.strip() for part in text.split(separator) if part.strip()] if text else None

    @signature({"types": ["object"]})
    def _func_entries(self, members: Data) -> list[Data]:
        return [{"key": key, "value": value} for key, value in members.items() if key not in CONTEXT]

    @signature({"types": []}, {"types": []}, {"types": []})
    def _func_if(self, condition: Any, then: Any, otherwise: Any) -> Any:
        return then if is_true(condition) else otherwise


class Expression:
    def __init__(self, text: str, system: str = "", where: str = "") -> None:
        """`where` is its place in the feed file."""
        self.text, self.where = text.strip(), where
        self._functions = _Functions(system)
        self._interpreter = TreeInterpreter(Options(custom_functions=self._functions))
        self._tree = self._parse()
        self.paths = list(dict.fromkeys(_paths(self._tree)))
        """The columns that it reads."""
        self.value: Callable[[Any], Any] = self._compile(self._tree)

    def _parse(self) -> Node:
        try:
            tree: Node = jmespath.compile(self.text).parsed
        except (JMESPathError, RecursionError) as error:
            if _HEADER.fullmatch(self.text):  # a spreadsheet's header, such as Table Name
                return {"type": "field", "value": self.text, "children": []}
            position = getattr(error, "lex_position", getattr(error, "lexer_position", 0))
            message = (
                f"{quote(self.text)} is not JMESPath, at character {position + 1};"
                " write text as 'text', a number as `1` and an odd column name in double quotes"
            )
            raise Fault("syntax", message, self.where) from None
        known: dict[str, Any] = _Functions.FUNCTION_TABLE
        for call in _calls(tree):
            name, given = call["value"], len(call["children"])
            if name not in known:
                raise Fault("not-found", f"no function {quote(name)}{did_you_mean(name, known)}", self.where)
            wanted = known[name]["signature"]
            if given < len(wanted) or (given > len(wanted) and not wanted[-1].get("variadic")):
                raise Fault("syntax", f"{name}() takes {plural(len(wanted), 'argument')}, not {given}", self.where)
        return tree

    def _compile(self, tree: Node) -> Callable[[Any], Any]:
        """Nearly all expressions are a plain path or a `ref()` of some, which run 2.5 times as fast uninterpreted."""
        steps = _plain_path(tree)
        if _calls(tree, "ref")[:1] == [tree] and tree["children"][0]["type"] == "literal":
            name, key = str(tree["children"][0]["value"]), [self._compile(part) for part in tree["children"][1:]]
            return lambda data: self._functions._func_ref(name, *[part(data) for part in key])

        def follow(data: Any) -> Any:
            for step in steps:
                data = data.get(step) if type(data) is dict else None
            return data

        def interpret(data: Any) -> Any:
            try:
                return self._interpreter.visit(tree, data)
            except JMESPathTypeError as error:
                if error.current_value is None:  # as in SQL, a function of null is null
                    return None
                message = f"{error.function_name}() takes no {error.actual_type}"
            except (TypeError, ValueError, OverflowError):
                message = "its values do not go together; to_number() turns text into a number"
            raise Fault("bad-value", f"{quote(self.text)}: {message}")

        return _itself if tree["type"] == "current" else follow if steps else interpret

    @property
    def column(self) -> str | None:
        """The top-level column that it is, if it is no more than that."""
        return self._tree["value"] if self._tree["type"] == "field" else None

    @property
    def references(self) -> list[tuple[str, int]]:
        """Each `ref()` of a named target, with its number of key values."""
        calls = [call["children"] for call in _calls(self._tree, "ref")]
        return [(first["value"], len(key)) for first, *key in calls if first["type"] == "literal"]

    @property
    def texts(self) -> set[str]:
        """Its string literals."""
        literals = [node["value"] for node in _nodes(self._tree) if node["type"] == "literal"]
        return {one for value in literals for one in as_list(value) if type(one) is str}

    @property
    def reshapes(self) -> bool:
        """Whether it filters, slices or joins the arrays that it reads."""
        types = [node["type"] for node in _nodes(self._tree)]
        return "filter_projection" in types or "slice" in types or types.count("flatten") > 1

    @property
    def route(self) -> Route:
        return route_of(self._tree)

    def conditions(self) -> list["Expression"]:
        """The parts that `&&` joins."""
        parts = [copy(self) for _ in _conjuncts(self._tree)]
        for part, tree in zip(parts, _conjuncts(self._tree), strict=True):
            part._tree, part.paths, part.value = tree, list(_paths(tree)), self._compile(tree)
        return parts

    def holds(self, data: Any) -> bool:
        return is_true(self.value(data))


def is_true(value: Any) -> bool:
    """Text such as "no" or "NULL" is false: CSV files have no booleans, and database tools write null as text."""
    return value.strip().lower() not in _FALSE if type(value) is str else bool(value)


class TextTemplate:
    """Constant text with placeholders."""

    def __init__(self, text: str, system: str = "", where: str = "") -> None:
        self.parts = [
            Expression(part, system, where) if is_placeholder else part
            for part, is_placeholder in _split(text, where)
            if part or is_placeholder
        ]
        self.expressions = [part for part in self.parts if isinstance(part, Expression)]
        self.value: Callable[[Data], Any] = self._joined
        """A placeholder alone keeps its value's type. One that is null makes the whole text null."""
        if len(self.parts) == len(self.expressions) == 1:
            self.value = self.expressions[0].value

    def _joined(self, data: Data) -> str | None:
        text = ""
        for part in self.parts:
            value = part if isinstance(part, str) else part.value(data)
            if value is None:
                return None
            text += value if type(value) is str else text_of(value)
        return text


def column_expression(steps: Steps) -> str:
    return ".".join(
        step if re.fullmatch(r"[A-Za-z_]\w*", step, re.A) else json.dumps(step, ensure_ascii=False) for step in steps
    )


def as_list(value: Any) -> list[Any]:
    return value if type(value) is list else [value]


def as_record(value: Any) -> Data:
    return value if type(value) is dict else {VALUE: value}


def _itself(data: Any) -> Any:
    if type(data) is not dict:
        return data
    return data[VALUE] if VALUE in data else {name: value for name, value in data.items() if name not in CONTEXT}


def _split(text: str, where: str) -> Iterator[tuple[str, bool]]:
    at = 0
    while brace := re.compile(r"\{\{|\}\}|\{").search(text, at):
        yield text[at : brace.start()] + brace[0][1:], False
        at = brace.end()
        if brace[0] == "{":
            depth = 1
            for token in _IN_PLACEHOLDER.finditer(text, at):
                if not (depth := depth + (token[0] == "{") - (token[0] == "}")):
                    break
            else:
                raise Fault("syntax", f"a placeholder in {quote(text)} is not closed; write {{{{ for a brace", where)
            yield text[at : token.start()], True
            at = token.end()
    yield text[at:], False


def _children(node: Node) -> list[Node]:
    return [child for child in node["children"] if isinstance(child, dict)]  # a slice's are numbers


def _plain_path(node: Node) -> Steps:
    if node["type"] == "subexpression" and all(parts := [_plain_path(child) for child in node["children"]]):
        return sum(parts, ())
    return (node["value"],) if node["type"] == "field" else ()


def _paths(node: Node) -> Iterator[Steps]:
    if steps := _plain_path(node):
        yield steps
    elif node["type"] != "expref":
        for child in _children(node)[: 1 if node["type"] in _CHAINS else None]:
            yield from _paths(child)


def _nodes(node: Node) -> Iterator[Node]:
    """All but those within a `{a: b}` expression, which cannot change how many records there are."""
    yield node
    for child in _children(node) if node["type"] != "multi_select_dict" else ():
        yield from _nodes(child)


def _calls(node: Node, name: str | None = None) -> list[Node]:
    is_call = node["type"] == "function_expression" and name in (None, node["value"])
    return [node] * is_call + [call for child in _children(node) for call in _calls(child, name)]


def _conjuncts(node: Node) -> list[Node]:
    if node["type"] != "and_expression":
        return [node]
    return [part for child in node["children"] for part in _conjuncts(child)]
