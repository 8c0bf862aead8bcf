"""A source's `auth`: fixed credentials, or those that a token request or a login gives."""

import re

import httpx

from importer.feeds.expressions.expression import Data, TextTemplate
from importer.feeds.expressions.keys import text_of
from importer.feeds.sources.rest.answers import value_in
from importer.feeds.sources.rest.signs import HEADERS
from importer.remote.auth import Grant, SignIn, basic, bearer, oauth, signing_in
from importer.remote.client import Client, Request, Response, StatusError, web_url, with_parameters
from importer.remote.secrets import Secrets
from importer.report.problem import pointer
from importer.report.wording import quote

_ACCOUNT = re.compile(r"(account|customer|tenant|user|org\w*|workspace|site|project)\W?_?id$", re.IGNORECASE)


def credentials(auth: Data, base: httpx.URL, secrets: Secrets) -> Grant | SignIn:
    reveal = secrets.reveal
    if given := auth.get("login"):
        return _Login(given, base, secrets)
    if given := auth.get("oauth"):
        url = web_url(given["tokenUrl"], "/source/auth/oauth/tokenUrl")
        id, secret = reveal(given["clientId"], is_public=True), reveal(given["clientSecret"])
        form = given.get("params", {}) | ({"scope": given["scope"]} if "scope" in given else {})
        return oauth(url, id, secret, secrets, form, in_body=given.get("credentials") == "body")
    if given := auth.get("basic"):
        return basic(reveal(given["username"], is_public=True), reveal(given["password"]), secrets)
    if given := auth.get("header"):
        return Grant({given["name"]: f"{given.get('prefix', '').strip()} {reveal(given['value'])}".strip()}, {})
    return bearer(reveal(auth["bearer"])) if auth else Grant({}, {})


class _Login:
    """A request whose answer fills the headers and parameters under `send`. The client keeps any cookie."""

    def __init__(self, settings: Data, base: httpx.URL, secrets: Secrets) -> None:
        def texts(name: str) -> dict[str, str]:
            return {key: text_of(value) for key, value in secrets.reveal_in(settings.get(name, {})).items()}

        self._secrets, where = secrets, "/source/auth/login"
        self._request = Request(
            with_parameters(web_url(settings["url"], f"{where}/url", base), texts("params")),
            settings.get("method", "POST" if settings.keys() & {"body", "form"} else "GET"),
            texts("headers"),
            secrets.reveal_in(settings.get("body")),
            texts("form") or None,
        )
        self._sent = [
            {
                name: TextTemplate(text, where=where + pointer("send", part, name))
                for name, text in settings.get("send", {}).get(part, {}).items()
            }
            for part in Grant._fields
        ]

    def __call__(self, client: Client) -> Grant:
        with signing_in("logging in", self._secrets):
            response = client.send(self._request)
            return Grant(*({name: self._filled(text, response) for name, text in one.items()} for one in self._sent))

    def _filled(self, text: TextTemplate, response: Response) -> str:
        filled = ""
        for part in text.parts:
            if isinstance(part, str):
                filled += part
                continue
            reads_body = not part.paths or any(path[0] != HEADERS for path in part.paths)
            value = value_in(response, response.document() if reads_body else None, part)
            if not isinstance(value, str | int) or value == "":
                raise StatusError(
                    f"the answer has no value at {quote(part.text)}", response.status, response.content or b""
                )
            if not _ACCOUNT.search(part.text):  # records may well hold that
                self._secrets.keep(text_of(value))
            filled += text_of(value)
        return filled
