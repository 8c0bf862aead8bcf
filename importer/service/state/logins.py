"""Sessions and OAuth tokens: short-lived stand-ins for a key, which end when it does."""

import secrets
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from importer.clock import now
from importer.service.state.database import StateDatabase
from importer.service.state.keys import Key, digest
from importer.service.state.tables import key, login

LIFETIME = timedelta(hours=12)


@dataclass(frozen=True)
class Login:
    token: str
    """The cookie's value, or the bearer token. Only its hash is stored."""
    csrf_token: str
    key: Key


class Logins:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def open(self, holder: Key) -> Login:
        opened = Login(secrets.token_hex(32), secrets.token_hex(16), holder)
        expires = now() + LIFETIME // timedelta(milliseconds=1)
        self._database.change(
            login.insert().values(
                digest=digest(opened.token), key=holder.digest, csrf_token=opened.csrf_token, expires=expires
            )
        )
        return opened

    def find(self, token: str) -> Login | None:
        query = (
            sa.select(key, login.c.csrf_token)
            .join(login, login.c.key == key.c.digest)
            .where(login.c.digest == digest(token), login.c.expires > now())
        )
        found = (Login(token, row.csrf_token, Key.of(row)) for row in self._database.rows(query))
        return next((one for one in found if one.key.state == "active"), None)

    def key_names(self) -> set[str]:
        """Of the keys that have a session or a token."""
        query = sa.select(key).join(login, login.c.key == key.c.digest).where(login.c.expires > now()).distinct()
        return {holder.name for holder in map(Key.of, self._database.rows(query)) if holder.state == "active"}

    def close(self, token: str) -> None:
        self._database.change(login.delete().where(login.c.digest == digest(token)))

    def sweep(self) -> None:
        self._database.change(login.delete().where(login.c.expires <= now()))
