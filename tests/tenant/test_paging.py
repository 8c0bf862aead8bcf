"""A list is read to its end, whatever the tenant says of its length."""

from contextlib import closing

import httpx
import pytest

from importer.report.problem import Fault
from importer.tenant.remote import api
from tests.tenant.proxy import Proxy

ENTRIES = list(range(7))


@pytest.fixture
def read(monkeypatch, short_pages):
    for name in ("USER", "PASSWORD", "CLIENT_ID", "CLIENT_SECRET"):
        monkeypatch.delenv(f"COLLIBRA_{name}", raising=False)
    monkeypatch.setenv("COLLIBRA_TOKEN", "token")

    def read(page_at):
        found = []
        with closing(Proxy(upstream="")) as proxy, closing(api.Api(proxy.url)) as connection:
            proxy.interfere = lambda one: httpx.Response(200, json=page_at(int(one.query.get("offset", [0])[0])))
            connection.read([api.Query("/responsibilities", int, found.extend)])
        return found

    return read


@pytest.mark.parametrize("total", [{}, {"total": None}, {"total": -1}, {"total": 0}, {"total": 3}, {"total": 99}])
@pytest.mark.parametrize("limit", [3, 2])
def test_neither_a_wrong_total_nor_a_lower_limit_cuts_a_list_short(read, total, limit):
    assert read(lambda offset: {"results": ENTRIES[offset : offset + limit], "limit": limit, **total}) == ENTRIES


def test_a_tenant_that_ignores_the_offset_is_an_error(read):
    with pytest.raises(Fault, match="the same page again"):
        read(lambda offset: {"results": ENTRIES[:3], "total": 7})
