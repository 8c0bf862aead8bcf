"""Bytes that can be read more than once, also by a child process."""

import hashlib
import os
import shutil
import stat
import sys
import tempfile
import weakref
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import IO, BinaryIO, Self, cast

from importer.errors import InputError
from importer.report.problem import Problem


@dataclass(frozen=True)
class Origin:
    name: str
    """The file's name in problems."""
    where: Path | int
    """A path, or the descriptor of a nameless temporary file."""
    size: int

    @classmethod
    def of_path(cls, path: str | os.PathLike[str], name: str | None = None) -> Self:
        """`-` is standard input. It and other pipes are copied, since a problem's place takes a second pass."""
        if path == "-":
            return cls.of_stream(sys.stdin.buffer, name or "<stdin>")
        name = name or os.fspath(path).encode(errors="replace").decode()
        try:
            with Path(path).open("rb") as file:
                status = os.fstat(file.fileno())
                if not stat.S_ISREG(status.st_mode) or os.fspath(path).startswith(("/dev/stdin", "/dev/fd/")):
                    return cls.of_stream(file, name)
                return cls(name, Path(path).absolute(), status.st_size)
        except OSError as error:
            raise unreadable(name, error) from None

    @classmethod
    def of_stream(cls, stream: IO[bytes], name: str) -> Self:
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            return cls.of_temporary(copy, name)

    @classmethod
    def of_temporary(cls, file: IO[bytes], name: str) -> Self:
        """Keeps a just-written temporary file for as long as the origin lives."""
        file.flush()
        origin = cls(name, os.dup(file.fileno()), file.tell())
        weakref.finalize(origin, os.close, origin.descriptors[0])
        return origin

    @property
    def descriptors(self) -> list[int]:
        """The file descriptors that a child process must inherit."""
        return [self.where] if isinstance(self.where, int) else []

    def digest(self) -> str:
        with self.open() as file:
            return hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()

    def open(self) -> BinaryIO:
        if isinstance(self.where, int):
            os.lseek(self.where, 0, os.SEEK_SET)
            return os.fdopen(os.dup(self.where), "rb")
        try:
            return self.where.open("rb")
        except OSError as error:
            raise unreadable(self.name, error) from None


def unreadable(name: str, error: OSError) -> InputError:
    return InputError(Problem("unreadable", f"cannot read it: {(error.strerror or str(error)).lower()}", file=name))
