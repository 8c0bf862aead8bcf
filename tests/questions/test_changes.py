import csv
import io
import json
from collections import Counter
from datetime import UTC, date, datetime, timedelta

import pytest
from click.testing import CliRunner

from importer import Catalog, InputError, UsageError
from importer.cli.main import cli
from importer.periods import Period
from importer.report.record import timestamp
from importer.store import tables
from tests.support import BASE, FIXTURES, asset, column, community, domain, external, ok, remove


def names(changes):
    return [(one["action"], one["name"].rpartition(" > ")[2]) for one in changes]


def test_the_changes_are_those_of_the_jobs_with_their_places(url):
    ann, bob = Catalog(url, actor="ann"), Catalog(url, actor="bob")
    ok(ann.sync("nightly", FIXTURES / "warehouse.json"))
    night = ok(bob.sync("nightly", FIXTURES / "warehouse-next-night.json"))
    ok(bob.undo(night.job))
    ok(ann.delete(community="Data Platform", recursive=True))
    ok(ann.load_model({"statuses": [{"name": "Parked"}]}))
    assert not bob.run([asset("a", "Tabel")]).ok
    found = list(ann.changes())
    of_jobs = [(job, change.to_dict()) for job in ann.jobs() for change in ann.job(job["job"]).changes]
    assert [{key: one[key] for key in (*of_jobs[0][1], "job", "actor", "time")} for one in found] == [
        change | {"job": job["job"], "actor": job["actor"], "time": job["finished"]} for job, change in of_jobs
    ]
    assert {one["resourceType"] for one in found if one["domain"] is None} == {"Community", "Status"}
    for by in ("domain", "actor"):
        counts = Counter()
        for group in ann.changes(by=by):
            counts.update({(group[by], action): group[action] for action in ("added", "updated", "removed")})
        assert +counts == Counter((one[by], one["action"]) for one in found)
    assert list(ann.changes(actor="bob")) == [one for one in found if one["actor"] == "bob"]
    assert list(ann.changes(domain="Warehouse")) == [one for one in found if one["domain"]]
    with pytest.raises(InputError, match='no job is by "anne"; did you mean "ann"'):
        ann.changes(actor="anne")


def test_a_place_has_what_left_it_and_what_was_deleted_within_it(lite):
    far = {"name": "E", "community": {"name": "Sub"}}
    ok(lite.run([*BASE, community("Sub", parent={"name": "C"}), domain("E", "Sub"), external("t"), column("c", "t")]))
    first = names(lite.changes(domain="D"))
    ok(lite.run([external("t") | {"domain": far}]))
    assert names(lite.changes(domain="D")) == [("updated", "t"), *first]
    ok(lite.run([remove(asset("c"))]))
    assert ("removed", "c [is part of] t") in names(lite.changes(domain="E"))
    assert ("removed", "c") not in names(lite.changes(domain="E"))
    ok(lite.delete(domain="E", recursive=True))
    assert names(lite.changes(community="Sub"))[:2] == [("removed", "E"), ("removed", "t")]
    assert names(lite.changes(domain="E"))[:2] == [("removed", "E"), ("removed", "t")]
    assert list(lite.changes(community="C")) == list(lite.changes())


def test_the_period_and_what_pruning_has_cut_from_it(tmp_path):
    catalog = Catalog(tmp_path / "catalog.db", actor="ann")
    for number, (commands, day) in enumerate([(BASE, 1), ([asset("=a")], 2), ([asset("=a", tags=["x"])], 3)], 1):
        ok(catalog.run(commands))
        with catalog.database.write() as store:
            noon = int(datetime(2020, 1, day, 12, tzinfo=UTC).timestamp() * 1000)
            store.connection.execute(tables.job.update().filter_by(number=number).values(finished=noon))

    def changes(*arguments):
        return CliRunner().invoke(cli, ["--db", str(tmp_path / "catalog.db"), "changes", *arguments])

    assert names(catalog.changes("2020-01-02", "2020-01-02")) == [("added", "=a")]
    assert changes().stdout.startswith("No changes since")
    catalog.prune_history(keep=1)
    assert catalog.changes("2020-01-03").pruned is None
    whole = json.loads(changes("--since", "2020-01-02", "--json").stdout)
    assert (whole["pruned"], names(whole["changes"])) == (
        {"jobs": 1, "until": "2020-01-02T12:00:00.000Z"},
        [("updated", "=a")],
    )
    text, table = (changes("--since", "2020-01-01", "--format", format) for format in ("text", "csv"))
    assert 'tags: null -> ["x"]' in text.stdout
    assert all("lacks the changes of 2 jobs" in result.stderr for result in (text, table))
    [row] = csv.DictReader(io.StringIO(table.stdout_bytes.decode("utf-8-sig")))
    assert (row["actor"], row["domain"], row["fields"]) == ("ann", "D", 'tags: null -> ["x"]')
    assert changes("--since", "2020-01-01", "--by", "actor").stdout.split()[5:9] == ["ann", "0", "1", "0"]


def test_the_ways_to_give_a_time():
    now = datetime.now(UTC)
    for given, age in [("7d", 168), ("2 Weeks ago", 336), ("12h", 12), ("120min", 2), (timedelta(hours=5), 5)]:
        assert round((now.timestamp() - Period.of(given, None).since / 1000) / 3600) == age
    zoned = "2026-03-01T01:00+01:00", "2026-02-28 19:00:00 -0500", "2026-03-01 00:00 UTC", "2026-03-01t00:00:00.000z"
    for given in ("2026-03-01", " 2026-03-01 00:00", *zoned, date(2026, 3, 1), datetime(2026, 3, 1)):
        assert timestamp(Period.of(given, None).since) == "2026-03-01T00:00:00.000Z"
    assert Period.of("999999w", None).since == 0
    for since, until, message in [
        ("3m", None, "minutes or months"),
        ("01/02/2026", None, "2026-01-31"),
        ("2026-03-01+01:00", None, "no time"),
        ("2026-03-01-05:00", None, "no time"),
        ("7", None, "7d"),
        ("1d", "2d", "before it starts"),
    ]:
        with pytest.raises(UsageError, match=message):
            Period.of(since, until)
