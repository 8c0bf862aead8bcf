"""Where a feed file refers to secrets, and where it wrongly holds one."""

from collections.abc import Iterator
from typing import Any

from importer.remote.secrets import SECRET_NAME, is_secret, secrets_in_url
from importer.report.problem import Fault, pointer

_AUTH_PLACES = ("/source/auth", "/source/auth/header/value")
_FROM_ENV = "a secret is never written in a feed; give {env: NAME}, and set that variable"


def variables(value: Any, path: str) -> Iterator[tuple[str, str]]:
    """(name, place) of each `{env: NAME}`."""
    if is_secret(value):
        yield str(value["env"]), path
    elif isinstance(value, dict | list):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from variables(member, path + pointer(step))


def written_secrets(value: Any, path: str) -> Iterator[Fault]:
    """The places in a source that hold a secret as plain text."""
    for name, member in value.items() if isinstance(value, dict) else ():
        if path.startswith("/source/auth/login/send/") and "{" in str(member):  # filled from the login's answer
            continue
        if isinstance(member, dict):
            yield from written_secrets(member, path + pointer(name))
        elif name in ("url", "tokenUrl") and secrets_in_url(str(member)):
            advice = 'take it out of the URL, and give "password", "auth" or "params" as {env: NAME}'
            yield Fault("secret", f"a secret is never written in a feed; {advice}", path + pointer(name))
        elif member and member is not True and not str(member).startswith("{") and _holds_a_secret(path, name):
            yield Fault("secret", _FROM_ENV, path + pointer(name))


def _holds_a_secret(parent: str, name: str) -> bool:
    return parent == "/source/auth" or f"{parent}/{name}" in _AUTH_PLACES or bool(SECRET_NAME.fullmatch(name))
