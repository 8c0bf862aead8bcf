"""The database that a feed's domain stands for. A sync remembers it, so that other feeds can tell it from theirs."""

from itertools import product
from typing import NamedTuple

# Through a tunnel or a container's port, these can lead to any server.
_NO_CLUE = {"", "localhost", "127.0.0.1", "::1", "host.docker.internal"}


class DatabaseName(NamedTuple):
    name: str
    host: str = ""
    """In lower case, if it is known."""
    aliases: tuple[str, ...] = ()
    """The server's other host names."""

    def shares_host(self, other: "DatabaseName") -> bool:
        """A short name fits a full one, as db does db.example.com."""
        pairs = product(filter(None, (self.host, *self.aliases)), filter(None, (other.host, *other.aliases)))
        return any(f"{one}.".startswith(f"{two}.") or f"{two}.".startswith(f"{one}.") for one, two in pairs)

    def is_on_another_server(self, other: "DatabaseName") -> bool:
        return all({one.host, *one.aliases} - _NO_CLUE for one in (self, other)) and not self.shares_host(other)
