import pytest

from importer.paging import Window
from tests.support import BASE, asset, ok


@pytest.mark.parametrize("descending", [False, True])
def test_a_cursor_finds_every_value_however_they_are_spread(catalog, descending):
    counts = [7, 1, 0, 0, 0, 0, 2, *[0] * 40, 3, 0]
    assets = [
        asset(f"a{number}", attributes={"Note": [{"value": f"{number} {n}"} for n in range(count)]})
        for number, count in enumerate(counts)
    ]
    ok(catalog.run([*BASE, *assets[:5]]))
    ok(catalog.run(assets[5:]))
    with catalog.snapshot() as snapshot:

        def page(limit, count_limit, after=None):
            window = Window(0, limit, count_limit, after, descending)
            return snapshot.characteristics.attributes(
                snapshot.model.section("attributeTypes"), window, "LAST_MODIFIED"
            )

        pages = [page(2, 0)]
        while pages[-1].cursor:
            pages.append(page(2, 0, pages[-1].cursor))
        whole = page(100, -1).items
    assert len(whole) == sum(counts)
    assert [value for one in pages for value in one.items] == whole
