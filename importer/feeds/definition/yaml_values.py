"""YAML as plain values. Scalars stay as they were typed: YAML 1.1 would turn NO into false and 007 into 7."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from importer.errors import InputError
from importer.feeds.expressions.expression import as_list
from importer.readers.json_scanner import MAX_DEPTH, TOO_DEEP
from importer.readers.json_values import UNSTORABLE
from importer.report.problem import Problem, pointer
from importer.report.wording import quote

_MOST_VALUES = 200_000  # aliases can multiply a small file
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?")
_QUOTE_IT = 'text that starts with a placeholder needs quotes, as in "{name}"'
_UNSPACED_KEY = re.compile(r"[\w.-]+:\xa0")
_STANDARD = "tag:yaml.org,2002:"
_UNTAGGED = "?"
_STANDARD_SCALARS = yaml.constructor.SafeConstructor()


class _Resolver(yaml.resolver.BaseResolver):
    """Tells a scalar without a tag from one with !!str."""

    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> Any:
        return _UNTAGGED if kind is yaml.ScalarNode else _STANDARD + ("seq" if kind is yaml.SequenceNode else "map")


class Loader(_Resolver, yaml.BaseLoader):
    pass


class FastLoader(_Resolver, yaml.composer.Composer, yaml.CBaseLoader):
    """libyaml's parser, with terser messages. Its own composer can crash on deep nesting."""

    def __init__(self, text: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)


class YamlValues:
    def __init__(self, text: str, name: str, marks: dict[str, yaml.Mark] | None = None) -> None:
        """`marks` gets each value's place, by its JSON Pointer."""
        self._text, self._name, self._marks = text, name, marks
        self._count, self._most = 0, max(_MOST_VALUES, len(text))

    def documents(self, loader: type[Loader | FastLoader] = Loader) -> Iterator[tuple[Any, yaml.Mark]]:
        try:
            for root in yaml.compose_all(self._text, loader):
                yield self._value(root, "", root.start_mark), root.start_mark
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            assert mark is not None
            raise self.error("syntax", f"this is not YAML: {error.problem}{self._advice(mark.line)}", mark) from None
        except yaml.reader.ReaderError as error:
            line = self._text.partition(chr(error.character))[0].count("\n") + 1
            problem = Problem("syntax", f"this is not YAML: {error.reason}", file=self._name, line=line)
            raise InputError(problem) from None
        except RecursionError:
            raise InputError(Problem("limit", TOO_DEEP, file=self._name)) from None

    def error(self, code: str, message: str, mark: Any) -> InputError:
        return InputError(Problem(code, message, file=self._name, line=mark.line + 1, column=mark.column + 1))

    def _advice(self, number: int) -> str:
        line = "".join(self._text.split("\n")[number : number + 1])
        if line.startswith("```"):
            return "; remove the code fence"
        if "\t" in line:
            return "; indent with spaces, not tabs"
        if re.search(r":\s+\{[^:]*\}", line):
            return f"; {_QUOTE_IT}"
        return "; the file has a no-break space, which is no space to YAML" * ("\xa0" in self._text)

    def _value(self, node: yaml.Node, path: str, mark: yaml.Mark) -> Any:
        if self._marks is not None:
            self._marks[path] = mark
        self._count += 1
        if path.count("/") > MAX_DEPTH:
            raise self.error("limit", TOO_DEEP, mark)
        if self._count > self._most:
            raise self.error("limit", f"this file's aliases make more than the limit of {self._most:,} values", mark)
        if node.tag == _UNTAGGED:
            return self._string(node) if getattr(node, "style", None) else self._plain(node)
        if isinstance(node, yaml.SequenceNode) and node.tag == f"{_STANDARD}seq":
            return [self._value(item, f"{path}/{n}", item.start_mark) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode) and node.tag == f"{_STANDARD}map":
            return self._mapping(node, path)
        return self._tagged(node)

    def _plain(self, node: yaml.Node) -> Any:
        mark = node.start_mark
        if _UNSPACED_KEY.match(node.value) and not self._text[mark.index - mark.column : mark.index].strip(" -"):
            raise self.error("syntax", "a no-break space follows this key, which is no space to YAML", mark)
        return _as_typed(self._string(node))

    def _tagged(self, node: yaml.Node) -> Any:
        kind = node.tag.removeprefix(_STANDARD) if isinstance(node, yaml.ScalarNode) else None
        if kind in ("str", "timestamp", "binary"):
            return self._string(node)
        tag = quote(node.tag.replace(_STANDARD, "!!"))
        if kind not in ("int", "float", "bool", "null"):
            raise self.error("syntax", f"the tag {tag} is not supported; if it is text, quote it", node.start_mark)
        with suppress(ValueError, LookupError):
            value = getattr(_STANDARD_SCALARS, f"construct_yaml_{kind}")(node)
            return None if kind == "float" and value - value != 0 else value  # JSON has no infinity or NaN
        raise self.error("bad-value", f"{quote(node.value)} is no {tag}", node.start_mark)

    def _mapping(self, node: yaml.MappingNode, path: str) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or (node.flow_style and key.end_mark.index == value.end_mark.index):
                raise self.error("syntax", f"this key has no value; {_QUOTE_IT}", key.start_mark)
            name = self._string(key)
            if name in own:
                raise self.error("conflict", f"the key {quote(name)} is repeated", key.start_mark)
            content = self._value(value, path + pointer(name), key.start_mark)
            if name == "<<" and key.tag == _UNTAGGED and not key.style:
                merged |= self._merged(as_list(content), key.start_mark)
            else:
                own[name] = content
        return merged | own

    def _merged(self, mappings: list[Any], mark: Any) -> dict[str, Any]:
        """YAML's `<<`: where several of the mappings have a key, the first one's value wins."""
        if not all(isinstance(mapping, dict) for mapping in mappings):
            raise self.error("syntax", "<< merges a mapping, or a list of mappings", mark)
        return {name: value for mapping in reversed(mappings) for name, value in mapping.items()}

    def _string(self, node: yaml.Node) -> str:
        if UNSTORABLE.search(node.value):
            raise self.error("bad-value", "text cannot hold NUL or half of a surrogate pair", node.start_mark)
        return str(node.value)


def _as_typed(text: str) -> Any:
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number[2] else int(text)
        return value if str(value) == text else text
    return _WORDS.get(text.lower(), text)
