"""Secrets come from the environment, and are struck out of messages and records."""

import json
import os
import re
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus

from importer.report import wording
from importer.report.problem import Fault

MASK = "***"
_SHORTEST_IN_DATA = 8  # shorter text turns up in honest records by chance
SECRET_NAME = re.compile(
    r"(.*[-_])?(authorization|cookie|api[-_]?key|(access|auth|api|private)[-_]?token|(client)?secret|(ssl)?password|passwd|pwd)|token",
    re.IGNORECASE,
)
# In a database's URL, a user name may hold "@" and a password "/". In a web URL, digits and "/" are a port.
_PASSWORD_IN_URL = re.compile(r"(?!https?://[^/@]*:[0-9]+[/?])[^/]*//[^/:]*:([^/]*|[^@]*)@", re.IGNORECASE)
_PASSWORD_IN_ODBC = re.compile(r"(?:^|;)\s*(?:pwd|password)=([^;]+)", re.IGNORECASE)


def is_secret(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"env"}


def secrets_in_url(url: str) -> list[str]:
    password = _PASSWORD_IN_URL.match(url)
    query = parse_qsl(url.partition("?")[2])
    return [
        *(value for name, value in query if SECRET_NAME.fullmatch(name)),
        *(secret for _, value in query for secret in _PASSWORD_IN_ODBC.findall(value)),
        *(password.groups() if password else ()),
    ]


class Secrets:
    def __init__(self) -> None:
        self._forms: list[str] = []
        self._in_data: list[str] = []

    def reveal(self, value: Any, *, is_public: bool = False) -> Any:
        """A `{env: NAME}` becomes its value. A public one, such as a user name, may stand in records."""
        if not is_secret(value):
            return value
        text = os.environ.get(str(value["env"]), "").strip()
        if not text:
            raise Fault("secret", f"the environment variable {wording.quote(value['env'])} is not set")
        for secret in secrets_in_url(text) if is_public else [text]:
            self.keep(secret)
        return text

    def reveal_in(self, value: Any) -> Any:
        if isinstance(value, dict) and not is_secret(value):
            return {name: self.reveal_in(member) for name, member in value.items()}
        return list(map(self.reveal_in, value)) if isinstance(value, list) else self.reveal(value)

    def keep(self, secret: str) -> None:
        forms = {secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1]} - {""}
        self._forms = sorted({*self._forms, *forms}, key=len, reverse=True)
        self._in_data = [form for form in self._forms if len(form) >= _SHORTEST_IN_DATA]

    def hide(self, message: str) -> str:
        return _masked(message, self._forms)

    def hide_in(self, value: Any) -> Any:
        """A server may echo what it was sent."""
        if isinstance(value, str):
            return _masked(value, self._in_data)
        if isinstance(value, dict) and self._in_data:
            return {self.hide_in(name): self.hide_in(member) for name, member in value.items()}
        return list(map(self.hide_in, value)) if isinstance(value, list) and self._in_data else value


def _masked(text: str, forms: list[str]) -> str:
    for form in forms:
        text = text.replace(form, MASK)
    return text
