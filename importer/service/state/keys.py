"""API keys. A secret is 256 random bits, so a plain hash of it is safe to store and quick to check."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

import sqlalchemy as sa

from importer.clock import now
from importer.errors import InputError, UsageError
from importer.report.problem import Problem
from importer.report.wording import did_you_mean, listing, quote
from importer.service.state.database import StateDatabase
from importer.service.state.tables import key

SCOPES = tuple(f"{area}:{access}" for area in ("catalog", "model", "feeds", "tenant") for access in ("read", "write"))
SCOPES += ("lineage:write",)
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Key:
    digest: str
    name: str
    scopes: tuple[str, ...]
    created: int
    expires: int | None
    revoked: int | None

    @classmethod
    def of(cls, row: Any) -> Self:
        return cls(row.digest, row.name, tuple(row.scopes.split()), row.created, row.expires, row.revoked)

    @property
    def state(self) -> str:
        if self.revoked:
            return "revoked"
        return "expired" if self.expires is not None and self.expires <= now() else "active"

    def allows(self, scope: str) -> bool:
        """Write includes read."""
        return scope in self.scopes or scope.replace(":read", ":write") in self.scopes


class Keys:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def create(self, name: str, scopes: Iterable[str], lifetime: timedelta | None = None) -> str:
        """Returns the secret, which is not kept."""
        scopes = sorted(set(scopes))
        if not _NAME.fullmatch(name):
            raise UsageError(f"a key's name is 1 to 64 letters, digits and _.@- and {quote(name)} is not")
        if not scopes or not set(scopes) <= set(SCOPES):
            raise UsageError(f"a key has one or more of the scopes {listing(SCOPES)}")
        secret = f"imp_{secrets.token_hex(32)}"
        expires = None if lifetime is None else now() + lifetime // timedelta(milliseconds=1)
        row = {"digest": digest(secret), "name": name, "scopes": " ".join(scopes), "created": now(), "expires": expires}
        try:
            self._database.change(key.insert().values(row))
        except sa.exc.IntegrityError:
            message = f"there is a key {quote(name)} already; revoke it first, or choose another name"
            raise InputError(Problem("conflict", message)) from None
        return secret

    def all(self) -> list[Key]:
        """Oldest first, revoked and expired ones too."""
        return [Key.of(row) for row in self._database.rows(sa.select(key).order_by(key.c.created, key.c.name))]

    def revoke(self, name: str) -> None:
        """Its sessions and tokens end with it."""
        unrevoked = key.update().where(key.c.name == name, key.c.revoked.is_(None))
        if not _NAME.fullmatch(name) or not self._database.change(unrevoked.values(revoked=now())):
            advice = did_you_mean(name, [other.name for other in self.all() if not other.revoked])
            raise InputError(Problem("not-found", f"no key {quote(name)} to revoke{advice}"))

    def check(self, secret: str, name: str | None = None) -> Key | None:
        """The active key with this secret and, if one is given, this name."""
        rows = self._database.rows(sa.select(key).where(key.c.digest == digest(secret)))
        return next((k for k in map(Key.of, rows) if k.state == "active" and name in (None, k.name)), None)
