"""A page that is too large is asked for again, with fewer entries."""

import pytest

from importer.tenant.remote import api
from tests.support import BASE, asset, ok
from tests.tenant.support import contents, text


@pytest.mark.parametrize("has_cursors", [True, False])
def test_short_pages_skip_nothing(lite, tenant, monkeypatch, has_cursors):
    if not has_cursors:
        monkeypatch.setattr(api, "_WITH_CURSORS", set())
    monkeypatch.setattr(api, "PAGE_BYTES", 20_000)
    tenant.run(*BASE, *(asset(f"a{n}", **text(f"{n}" * (15_000 if n % 10 == 3 else 1))) for n in range(30)))
    ok(lite.pull(tenant.url))
    assert contents(lite) == contents(tenant.catalog)
    sizes = {int(one.query["limit"][0]) for one in tenant.proxy.requests if one.what == "GET /attributes"}
    assert len(sizes) > 3
