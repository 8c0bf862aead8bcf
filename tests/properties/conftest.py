import pytest

from importer import Catalog
from tests.properties.world import MODEL
from tests.support import community, ok


@pytest.fixture
def new_world(new_url):
    """Gives catalogs with the model and the community that the random files need."""
    made = []

    def new(**options):
        made.append(catalog := Catalog(new_url(), pooled=True, **options))
        ok(catalog.load_model(MODEL))
        ok(catalog.run([community("C")]))
        return catalog

    yield new
    for catalog in made:
        catalog.disconnect()


@pytest.fixture
def world(new_world):
    return new_world()
