"""Someone who reads the pages and presses their buttons, with no script running."""

import json
import re
import threading
import uuid
from contextlib import contextmanager
from functools import partial
from html.parser import HTMLParser
from types import SimpleNamespace

import httpx
import uvicorn

from importer.clock import now
from importer.service.auth import COOKIE
from importer.service.jobs.runner import Runner
from importer.service.server import listen
from importer.service.state import tables
from importer.service.state.database import StateDatabase
from importer.service.state.keys import digest
from tests import support
from tests.service.helpers import until


@contextmanager
def in_a_thread(app):
    """Serves an application, and gives its address."""
    listener, address = listen("127.0.0.1", 0)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield address
    finally:
        server.should_exit = True
        thread.join()


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.html, self.headers = response.status_code, response.text, response.headers
        self.address = response.url.raw_path.decode()
        self.links, self.buttons, self._texts = {}, {}, []
        self.hrefs, self.forms = [], []
        """Every link, and every button's (method, action, the fields that it sends by default)."""
        self._form, self._element, self._select, self._start = None, {}, None, 0
        self.feed(self.html)
        self.text = self._since(0)

    def _since(self, start):
        return " ".join("".join(self._texts[start:]).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        kind = attributes.get("type")
        if tag == "form":
            self._form, self._fields = attributes, {}
        elif tag == "input" and kind in ("checkbox", "radio"):
            if "checked" in attributes:
                self._fields[attributes["name"]] = attributes.get("value", "on")
        elif tag == "input" and kind != "file":
            self._fields[attributes["name"]] = attributes.get("value", "")
        elif tag in ("select", "datalist"):
            self._select = attributes.get("name")
        elif tag == "option" and self._select and ("selected" in attributes or self._select not in self._fields):
            self._fields[self._select] = attributes["value"]
        elif tag in ("a", "button", "textarea"):
            self._element, self._start = attributes, len(self._texts)

    def handle_endtag(self, tag):
        element = self._element
        if tag == "a":
            self.hrefs.append(element.get("href"))
            self.links.setdefault(self._since(self._start), element.get("href"))
        elif tag == "textarea":
            self._fields[element["name"]] = "".join(self._texts[self._start :])
        elif tag == "button":
            action = element.get("formaction") or self._form["action"]
            fields = self._fields | ({element["name"]: element["value"]} if "name" in element else {})
            self.forms.append((element.get("formmethod") or self._form.get("method", "get"), action, fields))
            self.buttons.setdefault(self._since(self._start), (action, fields))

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
        super().__init__(server.client(base_url=server.url, auth=None, follow_redirects=True))
        self.server, self.name = server, f"v{uuid.uuid4().hex[:12]}"
        self.base = [support.community(self.name), support.domain("D", self.name)]
        self.secret = server.create_key(self.name, *(scopes or ["catalog:write"]))
        self.home = self.sign_in(self.name, self.secret)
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
        if not re.fullmatch(r"/jobs/[-\w]+(\?.*)?", page.address) or page.status != 200:
            return page
        return until(lambda: 'id="live"' not in (fresh := self.open(page.address)).html and fresh)

    def drop(self, content, name="a.json", **fields):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        return self.settled(self.post("/import", {"file": (name, content)}, **fields))

    def press(self, page, button, files=None, **fields):
        path, defaults = page.buttons[button]
        return self.settled(self.post(path, files, **defaults | fields))

    def expire_session(self, token=None):
        token = token or self.http.cookies[COOKIE]
        self._expire(tables.login, tables.login.c.digest == digest(token))

    def expire_upload(self, name):
        self._expire(tables.upload, tables.upload.c.name == name)

    def _expire(self, table, where):
        database = StateDatabase(self.server.db)
        assert database.change(table.update().where(where).values(expires=now()))
        database.engine.dispose()


class Operator(Visitor):
    """Is the service's worker too."""

    def __init__(self, service, address, *scopes):
        def create_key(name, *scopes):
            return service.keys.create(name, scopes)

        server = SimpleNamespace(url=address, db=service.url, catalog=service.catalog, create_key=create_key)
        server.client = partial(httpx.Client, timeout=60, trust_env=False)
        super().__init__(server, *scopes)
        self.service = service

    def settled(self, page):
        for job in self.service.jobs.unfinished():
            Runner(self.service, job.id).run()
        return super().settled(page)

    def start(self, page, button):
        """Leaves the job waiting."""
        path, fields = page.buttons[button]
        return self.post(path, **fields)
