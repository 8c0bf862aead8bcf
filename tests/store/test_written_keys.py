"""A job does not ask the database for a key that only it could have written. It must still find those that it did."""

import pytest

from importer import Catalog
from tests.support import BASE, asset, changes, column, external, names, ok, relations


@pytest.fixture
def forgetful(url, monkeypatch):
    monkeypatch.setattr("importer.resolvers.cache._CAPACITY", 0)
    return Catalog(url, chunk_size=1)


def test_a_name_in_a_new_domain_is_found_once_the_cache_has_lost_it(forgetful):
    commands = [*BASE, asset("Straße"), external("1", "old"), external("1", "new"), column("c", "Straße")]
    ok(forgetful.run([*commands, column("d", "new"), asset("old")]))
    assert sorted(names(forgetful)) == ["Straße", "c", "d", "new", "old"]
    assert len(relations(forgetful)) == 2


def test_a_catalogs_first_mapping_is_found_once_the_cache_has_lost_it(forgetful):
    report = ok(forgetful.run([*BASE, external("1", "a"), asset("b"), external("1", "renamed")]))
    assert (sorted(names(forgetful)), changes(report)["Mapping"]) == (["b", "renamed"], {"added": 1})
