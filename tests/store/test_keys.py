import sqlalchemy as sa

from importer.store.rows import Mark
from importer.store.tables import VERSIONS


def test_a_querys_keys_arrive_whole_however_they_are_spread(catalog):
    pks = [0, *range(16_000, 50_000), *range(10**5, 10**7, 10**5), 2**53 + 1, 2**63 - 1]
    key = VERSIONS[Mark].current.c.pk
    with catalog.database.write() as store:
        assert not store.keys([sa.select(key)])
        store.insert([Mark(pk, 0, 0) for pk in pks])
        assert list(store.keys([sa.select(key).where(key < 20_000), sa.select(key).where(key > 18_000)])) == pks
