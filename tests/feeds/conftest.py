import pytest

from tests.feeds.support import Folder, serving


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("importer.feeds.sources.http._FIRST_WAIT", 0.001)
