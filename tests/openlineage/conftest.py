import pytest

from tests.openlineage.events import EventFeed


@pytest.fixture
def feed(lite, tmp_path):
    return EventFeed(lite, tmp_path)
