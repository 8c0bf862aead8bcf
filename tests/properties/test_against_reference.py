"""Random sequences of run, sync, delete and undo give what the in-memory reference model gives."""

import os
from collections import Counter
from random import Random

import pytest

from importer.store.rows import Mapping, Resource
from tests.properties.files import DOMAINS, NAMES, plain_file
from tests.properties.reference import Fails, Reference, Refused, view_of
from tests.support import community, ok


def everything(catalog):
    """The export, and every id."""
    with catalog.database.read() as store:
        ids = [(row.pk, row.uuid) for table in (Resource, Mapping) for row in store.scan(table)]
    return list(catalog.export()), ids


def random_job(random, catalog):
    """Does a job, and returns its report with the same job for the reference."""
    file, choice = plain_file(random), random.random()
    if choice < 0.35:
        return catalog.run(file), lambda reference: reference.run(file)
    if choice < 0.9:
        name, on_missing = random.choice("xxy"), random.choice(["remove", "remove", "keep", "status:Obsolete"])
        return catalog.sync(name, file, on_missing=on_missing), lambda reference: reference.sync(name, file, on_missing)
    place = (random.choice(DOMAINS), random.choice(NAMES))
    return catalog.delete(community="C", domain=place[0], asset=place[1]), lambda reference: reference.delete(place)


@pytest.mark.parametrize("seed", range(int(os.environ.get("IMPORTER_TEST_SEEDS", "4"))))
def test_the_catalog_agrees_with_the_reference(catalog, seed):
    random, reference, results = Random(seed), Reference(), Counter()
    ok(catalog.run([community("C")]))
    for _ in range(30):
        before, earlier = everything(catalog), reference
        report, mirror = random_job(random, catalog)
        try:
            reference, expected = mirror(reference), "success"
        except Fails:
            expected = "failed"
        except Refused:
            expected = "refused"
        assert report.result == expected, report.problems
        assert view_of(catalog) == reference.view()
        results[expected] += 1
        if random.random() < 0.2:
            # The reference goes on as if the job had never run, so later syncs test the restored memory.
            ok(catalog.undo(report.job))
            reference = earlier
            assert everything(catalog) == before
    assert results["success"] > 5
