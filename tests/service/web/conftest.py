import shutil

import pytest

from importer.service.testing import running_server
from tests.service.web.visitor import Visitor
from tests.support import unavailable

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def site():
    """Of these tests alone: a job from elsewhere would overtake their previews."""
    with running_server(None, "--max-upload", "4") as server:
        yield server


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
