import shutil

import httpx
import pytest

from importer.service.app import create_app
from importer.service.service import Service
from importer.service.testing import running_server
from tests.service.web.visitor import Reader, Visitor, in_a_thread
from tests.support import unavailable

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="package")
def site():
    """Of these tests alone: a job from elsewhere would overtake their previews."""
    with running_server(None, "--max-upload", "4") as server:
        yield server


@pytest.fixture
def idle(url):
    """A service in a thread, and its address. With no worker, it starts in a moment, and its jobs wait."""
    service = Service(url)
    with in_a_thread(create_app(service)) as address:
        yield service, address
    service.disconnect()


@pytest.fixture
def reader(idle):
    service, address = idle
    with httpx.Client(base_url=address, follow_redirects=True, timeout=60, trust_env=False) as http:
        reader = Reader(http)
        reader.sign_in("reader", service.keys.create("reader", ["catalog:read"]))
        yield reader


@pytest.fixture
def visitor(site):
    with Visitor(site) as visitor:
        yield visitor


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        unavailable("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_FLAGS)
