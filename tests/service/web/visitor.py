"""Someone who reads the pages and presses their buttons, with no script running."""

import json
import re
import uuid
from html.parser import HTMLParser

import httpx

from tests import support
from tests.service.helpers import until


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.html, self.headers = response.status_code, response.text, response.headers
        self.address = response.url.raw_path.decode()
        self.links, self.buttons, self._texts = {}, {}, []
        self._form, self._href, self._start = None, None, 0
        self.feed(self.html)
        self.text = self._since(0)

    def _since(self, start):
        return " ".join("".join(self._texts[start:]).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self._form = attributes["action"], {}
        elif tag == "input" and attributes.get("type") == "hidden":
            self._form[1][attributes["name"]] = attributes["value"]
        elif tag in ("a", "button"):
            self._href, self._start = attributes.get("href"), len(self._texts)

    def handle_endtag(self, tag):
        if tag == "a":
            self.links.setdefault(self._since(self._start), self._href)
        elif tag == "button":
            self.buttons.setdefault(self._since(self._start), self._form)

    def handle_data(self, data):
        self._texts.append(data)

    @property
    def changes(self):
        """(action, the last name in its path)"""
        return re.findall(r'<details class="change (\w+)".*?<bdi>(.*?)</bdi>', self.html, flags=re.DOTALL)


class Reader:
    def __init__(self, http):
        self.http = http

    def sign_in(self, name, secret, **fields):
        return Page(self.http.post("/sign-in", data={"name": name, "secret": secret, **fields}))

    def open(self, address):
        return Page(self.http.get(address))

    def follow(self, page, link):
        page = self.open(page.links[link])
        assert page.status == 200, page.text
        return page

    def walk(self, page):
        """It and all that follow it."""
        yield page
        while "Next" in page.links:
            yield (page := self.follow(page, "Next"))


class Visitor(Reader):
    """Signed in to a real server, with a community of its own."""

    def __init__(self, server, *scopes):
        super().__init__(httpx.Client(base_url=server.url, follow_redirects=True, timeout=60, trust_env=False))
        self.server, self.name = server, f"v{uuid.uuid4().hex[:12]}"
        self.base = [support.community(self.name), support.domain("D", self.name)]
        self.home = self.sign_in(self.name, server.create_key(self.name, *(scopes or ["catalog:write"])))
        self.csrf = self.home.buttons["Sign out"][1]["csrf"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()

    def asset(self, name, type="Table", **fields):
        return support.asset(name, type, **fields) | {"identifier": support.ref(name, "D", self.name)}

    def commands(self, *names):
        return [*self.base, *map(self.asset, names)]

    def assets(self):
        exported = self.server.catalog.export()
        found = (command["identifier"] for command in exported if command["resourceType"] == "Asset")
        return [one["name"] for one in found if one["domain"]["community"]["name"] == self.name]

    def post(self, path, files=None, **fields):
        return Page(self.http.post(path, data={"csrf": self.csrf, **fields}, files=files))

    def settled(self, page):
        """A job's page, once the job has ended."""
        if not re.fullmatch(r"/jobs/[-\w]+", page.address) or page.status != 200:
            return page
        return until(lambda: 'id="live"' not in (now := self.open(page.address)).html and now)

    def drop(self, content, name="a.json", **fields):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        return self.settled(self.post("/import", {"file": (name, content)}, **fields))

    def press(self, page, button, **fields):
        path, hidden = page.buttons[button]
        return self.settled(self.post(path, **hidden | fields))
