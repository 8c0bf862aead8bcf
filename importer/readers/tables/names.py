"""Names as cells hold them: some look alike, and some look like lists."""

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f]")
_UNSEEN = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_NAMING = ("identifier", "domain", "community", "parent", "relations")


def tidy(name: str) -> str:
    """A name in composed form, with plain spaces and no invisible characters, so that look-alikes are equal."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", _UNSEEN.sub("", _ODD_SPACE.sub(" ", name))) or name


@dataclass(frozen=True)
class KnownNames:
    """What reading a table needs to know of the catalog."""

    listlike: Collection[str] = ()
    """The names of assets that hold a list separator, such as "Sales, Net"."""
    spellings: dict[str, str] = field(default_factory=dict)
    """The stored names that are not tidy. Each is found by itself, and by its tidy form unless that is stored too."""
    domains: Collection[str] = ()
    customized: dict[str, list[tuple[str, str, str | None]]] = field(default_factory=dict)
    """The tables and columns to which someone gave another type or display name: by name, each one's domain as its
    id, its name and its community's."""

    def is_customized(self, identifier: dict[str, Any]) -> bool:
        if not (domains := self.customized.get(identifier.get("name", ""))):
            return False
        domain = identifier.get("domain", {})
        given = domain.get("id", "").lower(), domain.get("name"), domain.get("community", {}).get("name")
        return any(all(not mine or mine == its for mine, its in zip(given, one, strict=True)) for one in domains)

    def spelled(self, name: str) -> str:
        return self.spellings.get(name) or self.spellings.get(tidied := tidy(name), tidied)

    def respell(self, command: dict[str, Any], exact: Collection[str]) -> dict[str, Any]:
        """The command with each name as the catalog has it or, if it is new, tidy."""

        def spell(name: str) -> str:
            return name if name in exact else self.spelled(name)

        respelled = command | {key: _renamed(command[key], spell) for key in _NAMING if key in command}
        if isinstance(name := command.get("name"), str) and name not in exact:  # it may be meant to tidy the old one
            respelled["name"] = name if self.spellings.get(name) == name else tidy(name)
        return respelled


def _renamed(node: Any, spell: Callable[[str], str]) -> Any:
    if isinstance(node, list):
        return [_renamed(child, spell) for child in node]
    if isinstance(node, dict):
        return {
            key: spell(child) if key == "name" and isinstance(child, str) else _renamed(child, spell)
            for key, child in node.items()
        }
    return node
