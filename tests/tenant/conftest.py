import os

import pytest

from importer.service.testing import running_server
from importer.tenant.remote import api
from tests.tenant.proxy import Proxy
from tests.tenant.support import Tenant, copy_of


@pytest.fixture(scope="session")
def tenant_server():
    """With its catalog as it is at first. Starting takes seconds, so each test gets that catalog back."""
    with running_server(None, strict=True) as server:
        yield server, copy_of(server.db)


@pytest.fixture
def tenant(tenant_server, monkeypatch):
    server, empty = tenant_server
    for name in [name for name in os.environ if name.startswith("COLLIBRA_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("COLLIBRA_USER", server.username)
    monkeypatch.setenv("COLLIBRA_PASSWORD", server.password)
    monkeypatch.setattr(api, "RETRIES", 0)
    monkeypatch.setattr(api, "_FIRST_POLL_SECONDS", 0.04)
    tenant = Tenant(server, Proxy(server.url))
    tenant.restore(empty)
    yield tenant
    tenant.proxy.close()
    assert tenant.proxy.unpublished == []


@pytest.fixture
def short_pages(monkeypatch):
    """So that a small tenant has long lists."""
    monkeypatch.setattr(api, "PAGE", 3)
