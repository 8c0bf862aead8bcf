"""The index is never stale, and nobody waits for it."""

import os
import random
import re
import unicodedata
from contextlib import nullcontext, suppress

import pytest
import sqlalchemy as sa

from importer import Catalog
from importer.search import indexing, searcher, tokens
from importer.search.query import Query
from importer.store import read_only, search_index, tables
from tests.support import BASE, asset, domain, external, ok, remove

WORDS = ["Zürich", "zurich", "order", "Orders", "id", "net_total", "顧客", "番号", "a.b", "x"]
TEXTS = ["zur", "RICH", "order", "id", "t_t", "total", "客", "a.b", "b", "x", "em", "order id", "zurich 番"]


def plain(text):
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)).lower()


def scanned(export, text, is_rich):
    """What a search must find, worked out from an export."""
    found = []
    for command in export:
        if command["resourceType"] == "Asset":
            name = command["identifier"]["name"]
            values = " ".join(item["value"] for items in command.get("attributes", {}).values() for item in items)
            prose = plain(re.sub("</?em>", "", values) if is_rich else values)
            names = plain(f"{name} {command.get('displayName', '')}")
            at_a_word = ("(?<![a-z])" * term.isascii() + re.escape(term) for term in plain(text).split())
            if all(
                term in names or re.search(word, prose)
                for term, word in zip(plain(text).split(), at_a_word, strict=True)
            ):
                found.append(name)
    return sorted(found)


def indexed(catalog):
    """How many entries there are."""
    with catalog.database.read() as store:
        return search_index.may(store) and store.connection.scalar(sa.text("SELECT count(*) FROM importer_search"))


class Killed(Exception):
    pass


def kill(progress):
    raise Killed


@pytest.mark.parametrize("seed", range(int(os.environ.get("IMPORTER_TEST_SEEDS", 1))))
def test_a_search_equals_a_plain_scan_whatever_happened_before(url, seed, monkeypatch):
    for module, name, small in [
        (indexing, "_BATCH", 5),
        (searcher, "_FEW", 2),
        (search_index, "_SEGMENT", 8),
        (search_index, "_FEW", 3),
        (search_index, "_AT_ONCE", 2),
    ]:
        monkeypatch.setattr(module, name, small)
    chance, writer, reader = random.Random(seed), Catalog(url, pooled=True), Catalog(url, pooled=True)
    is_rich = True

    def phrase():
        return chance.choice(" ._").join(chance.sample(WORDS, 2))

    def some():
        for number in chance.sample(range(14), 5):
            command = external(f"e{number}", f"{phrase()} {number}", displayName=phrase())
            home = {"name": chance.choice("DE"), "community": {"name": "C"}}
            yield command | {"domain": home, "attributes": {"Description": [f"<em>{phrase()}</em>"]}}

    def merge():
        ids = [one["id"] for one in writer.find()]
        return len(ids) > 1 and writer.merge(*chance.sample(ids, 2))

    def change_the_model():
        nonlocal is_rich
        is_rich = not is_rich
        kind = {"name": "Description", "kind": "string", "stringType": "RICH_TEXT" if is_rich else "PLAIN_TEXT"}
        ok(writer.load_model({"attributeTypes": [kind]}))
        ok(writer.run(some()))

    steps = [
        lambda: ok(writer.run(some())),
        lambda: ok(writer.sync("s", some(), force=True, on_missing="purge")),
        lambda: writer.run(map(remove, some()), continue_on_error=True),
        lambda: (ok(writer.run(some())), reader.update_search_index(), ok(writer.undo("last"))),
        lambda: (writer.run(map(remove, some()), continue_on_error=True), writer.prune_history(keep=0)),
        lambda: writer.run([*some(), asset("wrong", "No such type")]),
        merge,
        change_the_model,
    ]
    ok(writer.run([*BASE, domain("E"), *some()]))
    steps *= 1 if "://" in url else 2
    for step in chance.sample(steps, len(steps)):
        step()
        with suppress(Killed):
            chance.choice(
                [lambda: None, Catalog(url, on_progress=kill).update_search_index, reader.update_search_index]
            )()
        with writer.database.write() if chance.random() < 0.6 else nullcontext():  # as a long job does
            home = chance.choice([None, "E"])
            export = list(writer.export(domain=home))
            for text in chance.sample(TEXTS, 3):
                names = sorted(one["name"] for one in reader.find(text, domain=home))
                assert names == scanned(export, text, is_rich), text
    with writer.database.write():
        before = list(reader.find("r"))
    assert list(reader.find("r")) == before
    with reader.database.read() as store:
        assert indexed(reader) == store.connection.scalar(sa.text("SELECT count(*) FROM importer_resource"))
    writer.disconnect()
    reader.disconnect()


def test_only_a_search_makes_the_index_and_none_makes_a_catalog(url, tmp_path):
    catalog = Catalog(url)
    assert list(catalog.find("a")) == list(catalog.changes()) == list(tmp_path.iterdir()) == []
    ok(catalog.run([*BASE, asset("a")]))
    assert (catalog.show("a")["id"], indexed(catalog)) == (next(catalog.find())["id"], False)
    assert (catalog.show("A")["id"], bool(indexed(catalog))) == (next(catalog.find())["id"], True)


def counting(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


def test_the_work_follows_what_changed_and_what_is_read(catalog, monkeypatch):
    monkeypatch.setattr(searcher, "SORTED_TOGETHER", 10)
    ok(catalog.run([*BASE, *(asset(f"s.common_{number}") for number in range(300))]))
    catalog.update_search_index()
    ok(catalog.run([asset("s.rare"), remove(asset("s.common_0"))]))
    catalog.prune_history(keep=0)
    tokenized, ranked = counting(monkeypatch, tokens, "of_resource"), counting(monkeypatch, Query, "rank")
    assert catalog.show("rare")["identifier"]["name"] == "s.rare"
    assert (len(tokenized), len(ranked)) == (1, 1)
    with catalog.snapshot() as snapshot:
        matches = snapshot.search._searcher.matches("common", searcher.ResourceFilter())
        assert (next(matches).name, len(ranked)) == ("s.common_1", 1 + 10)
    assert len(list(catalog.find("common"))) == 299


def test_a_sign_proposes_only_the_assets_that_have_it(lite, monkeypatch):
    texts = {"a": "The order id", "b": "The order_id", "c": "5 * 3"}
    ok(lite.run([*BASE, *(asset(name, attributes={"Description": [text]}) for name, text in texts.items())]))
    ranked = counting(monkeypatch, Query, "rank")
    assert ([found(lite, text) for text in ("order_id", "*", "?")], len(ranked)) == ([["b"], ["c"], []], 2)


def found(catalog, text):
    return [one["name"] for one in catalog.find(text)]


def test_a_file_that_can_only_be_read_is_searched(lite, tmp_path, monkeypatch):
    for name in ("first", "second"):  # without an index, and with one that is behind
        ok(lite.run([*BASE, asset(name)]))
        before = (tmp_path / "catalog.db").read_bytes()
        with monkeypatch.context() as patch:
            patch.setattr(read_only, "is_read_only", lambda path: True)  # root may write any file
            assert found(lite, name[1:]) == [name]
        assert (tmp_path / "catalog.db").read_bytes() == before
        lite.update_search_index()


def test_postgresql_users_who_are_no_superusers(postgres_server):
    name = postgres_server.create()
    urls = {}
    for role in ("owner", "early", "late"):
        postgres_server.execute(f"CREATE ROLE {name}_{role} LOGIN")
        urls[role] = postgres_server.url(name).replace("importer@", f"{name}_{role}@")
    postgres_server.execute(f"ALTER DATABASE {name} OWNER TO {name}_owner")
    owner, early, late = map(Catalog, urls.values())
    ok(owner.run([*BASE, asset("first")]))
    with owner.database.write() as store:
        store.connection.exec_driver_sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {name}_early")
    assert (found(early, "irs"), indexed(owner)) == (["first"], False)
    assert found(owner, "irs") == ["first"]
    with owner.database.write() as store:  # all but the index
        known = ", ".join([*tables.metadata.tables, tables.FORMAT.version.name])
        store.connection.exec_driver_sql(f"GRANT ALL ON {known} TO {name}_late")
    ok(late.run([asset("thirst")]))
    late.prune_history(keep=0)
    assert [found(user, "irs") for user in (early, late, owner)] == [["first", "thirst"]] * 3
    assert [bool(indexed(user)) for user in (early, late, owner)] == [True, False, True]
    postgres_server.drop(name)
