"""One thing that is wrong with the input, and where."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import msgspec

from importer.report.hint import Hint
from importer.report.wording import FlaggedText

Severity = Literal["error", "warning", "notice"]


class Problem(msgspec.Struct):
    code: str
    message: str
    severity: Severity = "error"
    file: str | None = None
    command: int | None = None
    path: str | None = None
    line: int | None = None
    column: int | None = None
    count: int = 1
    """How many commands it blocks or, for a warning, how often it occurs."""
    cause: str | None = None
    """Problems with the same cause are reported once."""
    blamed: list[int] = []
    """The commands of its file whose first problem this is. Not stored with the job."""
    hint: Hint | None = None
    flags: list[tuple[int, int]] = []
    """Where the message names a table's options, each by its start and end."""
    suggestions: list[str] = []
    """The names that the message offers for one that was not found. Not stored with the job."""
    lacks: tuple[str, ...] = ()
    """The fields without which the command cannot create its resource. Not stored with the job."""
    before_lacks: str = ""
    """The message up to where it names those fields, for a table to name its columns instead."""
    finding: str | None = None
    """The message without the sheet, row and column that it starts with. Not stored with the job."""

    unlisted: int = 0
    """If not 0, this is no problem of its own, and stands for so many of its severity and code."""

    other: "Problem | None" = None
    """A place in another file of its folder, with which the message is to end. Not stored with the job."""

    def __post_init__(self) -> None:
        if isinstance(text := self.message, FlaggedText):
            self.message, self.flags = str(text), text.flags

    def prefix(self, text: str) -> None:
        self.message = text + self.message
        self.flags = [(start + len(text), end + len(text)) for start, end in self.flags]

    def reworded(self, names: Mapping[str, str], before_value: str = " ") -> Self:
        """With other `names` for its flags, such as the labels of a form, and `before_value` for a space after one."""
        text = self.message
        for start, end in reversed(self.flags):
            if name := names.get(text[start:end].split()[0]):
                rest = text[end:]
                text = text[:start] + name + (before_value + rest[1:] if rest.startswith(" ") else rest)
        return msgspec.structs.replace(self, message=text, flags=[])

    def to_dict(self) -> dict[str, Any]:
        names = ("severity", "code", "message", "file", "command", "line", "column", "path", "count")
        flags = {"flags": list(map(list, self.flags))} if self.flags else {}
        unlisted = {"unlisted": self.unlisted} if self.unlisted else {}
        hint = {"hint": msgspec.to_builtins(self.hint)}
        return {name: getattr(self, name) for name in names} | hint | flags | unlisted

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return msgspec.convert(data, cls)

    @property
    def advised(self) -> str:
        """The message with its hint, for those who have a command line."""
        if self.hint is None or self.code == "kept":  # such a warning has its hint in its message
            return self.message
        if self.hint.text[0].isupper():
            return f"{self.message}{'' if self.message.endswith('?') else '.'} {self.hint.text}"
        return f"{self.message} ({self.hint.text})"

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)

    def order_in_file(self) -> tuple[int, ...]:
        """Those that have no command come last."""
        return not self.command, self.command or 0, self.line or 0, self.column or 0

    def __str__(self) -> str:
        where = f"{self.place}: " if self.place else ""
        command = f", command {self.command}" if self.command else ""
        return f"{where}{self.severity}: {self.advised} [{self.code}{command}]"


def portability(kind: str, message: str, command: int, path: str) -> Problem:
    """A warning about something that we accept and Collibra does not: one per kind and file."""
    return Problem("portability", message, "warning", command=command, path=path, cause=kind)


class Fault(Exception):
    """Raised where a command turns out to be wrong, and made a `Problem` where its number is known."""

    def __init__(
        self, code: str, message: str, path: str = "", cause: str | None = None, hint: Hint | None = None
    ) -> None:
        self.code, self.message, self.path, self.cause, self.hint = code, message, path, cause, hint

    def problem(self, command: int | None = None, path: str = "") -> Problem:
        return Problem(
            self.code, self.message, command=command, path=path + self.path, cause=self.cause, hint=self.hint
        )


def pointer(*steps: str | int) -> str:
    """A JSON Pointer (RFC 6901)."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def steps_of(path: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:]]
