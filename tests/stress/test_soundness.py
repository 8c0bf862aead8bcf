"""The checks that the other tests lean on notice damage."""

import sqlite3
from contextlib import closing

import pytest

from tests.stress.contents import assert_sound


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM importer_resource WHERE name = 'Warehouse'",
        "UPDATE importer_relation SET target = -target",
        "DELETE FROM importer_job",
        "UPDATE importer_counter SET next_pk = 1",
    ],
)
def test_a_broken_reference_is_noticed(scenarios, sqlite, damage):
    with scenarios(sqlite, "sync").catalog() as url:
        execute(url, damage)
        with pytest.raises(AssertionError):
            assert_sound(url)


def test_half_a_job_is_noticed(scenarios, sqlite):
    scenario = scenarios(sqlite, "sync")
    with scenario.catalog() as url:
        execute(url, "DELETE FROM importer_claim WHERE pk = (SELECT max(pk) FROM importer_claim)")
        with pytest.raises(AssertionError):
            scenario.outcome(url)


def execute(url, statement):
    with closing(sqlite3.connect(url, isolation_level=None)) as connection:
        assert connection.execute(statement).rowcount
