"""Jobs to interrupt, each with the catalog that it starts from and the one that it ends in."""

import shutil
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmarks import generate
from importer import Catalog
from importer.commands.pipeline import WORTH_A_PROCESS
from tests.stress.contents import assert_sound, comparable, contents, differing
from tests.stress.program import Program, eventually
from tests.support import BASE, FIXTURES, asset, ok

VERBS = ["run", "sync", "undo"]
USUAL = 4000  # commands: just enough to be read in a child process
LARGE = 150_000  # more than SQLite's page cache holds, so unfinished work reaches the disk


class Databases:
    @contextmanager
    def new(self, copy_of=None):
        url = self.create(copy_of)
        yield url
        self.drop(url)

    def settle(self, url):
        """Wait for whatever outlives a program."""


class SQLiteFiles(Databases):
    def __init__(self, folder):
        self._folder = folder

    def create(self, copy_of=None):
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        if copy_of:
            shutil.copytree(Path(copy_of).parent, folder, dirs_exist_ok=True)
        return str(folder / "catalog.db")

    def drop(self, url):
        folder = Path(url).parent
        assert {file.name for file in folder.iterdir()} <= {"catalog.db", "catalog.db-tenant"}
        shutil.rmtree(folder)


class PostgreSQLDatabases(Databases):
    def __init__(self, server):
        self.server = server

    def create(self, copy_of=None):
        return self.server.url(self.server.create(self.name(copy_of) if copy_of else "template0"))

    def drop(self, url):
        self.server.drop(self.name(url))

    def name(self, url):
        return url.partition("?")[0].rpartition("/")[2]

    def settle(self, url):
        """A commit that was sent can land after its program has gone."""
        query = f"SELECT 1 FROM pg_stat_activity WHERE datname = '{self.name(url)}' AND client_port IS NOT NULL"
        eventually(lambda: not self.server.execute(query), "the server lets go of the connection")


def two_nights(folder, size):
    """Two files by external id, the second shuffled. It drops a tenth, adds as many, and changes every third asset."""
    tenth = size // 10
    assets = list(generate.assets(size + tenth))
    dropped = {one.name for one in islice((one for one in assets if one.type == "Column"), tenth)}
    changed = {one.name for one in assets[::3]}
    second = [
        one._replace(attributes=one.attributes | {"Description": "Changed."}) if one.name in changed else one
        for one in generate.assets(size + tenth, shuffled=True)
        if one.name not in dropped
    ]
    files = [
        generate.write_json(folder / name, generate.commands(night, external=True))
        for name, night in (("first.json", assets[:-tenth]), ("second.json", second))
    ]
    assert all(file.stat().st_size > WORTH_A_PROCESS for file in files)
    return files


@dataclass
class Scenario:
    databases: Databases
    start: str
    arguments: list
    before: dict
    after: dict
    startup_seconds: float
    job_seconds: float

    def catalog(self):
        return self.databases.new(self.start)

    def outcome(self, url):
        """Whether a sound catalog is exactly "before" or "after" the job. It then has to take another."""
        self.databases.settle(url)
        Catalog(url).jobs()  # so that any recovery is the product's own
        found = contents(url)
        is_after = comparable(found, self.before) == self.after
        assert is_after or not differing(found, self.before), differing(comparable(found, self.before), self.after)
        assert_takes_a_job(url)
        return "after" if is_after else "before"


def assert_takes_a_job(url):
    assert ok(Catalog(url).sync("next", [*BASE, asset("next")])).summary["Asset"]["added"] == 1
    assert_sound(url)


def scenario(databases, folder, verb, size):
    first, second = two_nights(folder, size)
    arguments = {"run": ["run", second], "sync": ["sync", "warehouse", second], "undo": ["undo", "last"]}[verb]
    start = databases.create()
    catalog = Catalog(start)
    ok(catalog.run(FIXTURES / "glossary.json"))
    for night in (first, second) if verb == "undo" else (first,):
        ok(catalog.sync("warehouse", night))
    before = contents(start)
    with databases.new(start) as url:
        launched = time.monotonic()
        program = Program(folder, url, *arguments).await_job()
        started = time.monotonic()
        program.assert_succeeds()
        seconds = started - launched, time.monotonic() - started
        after = comparable(contents(url), before)
    assert {"resource", "resource_past", "relation", "mapping", "job"} <= set(differing(before, after))
    return Scenario(databases, start, arguments, before, after, *seconds)
