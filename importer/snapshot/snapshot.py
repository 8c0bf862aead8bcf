"""The catalog at one moment."""

from importer.model.model import Model
from importer.snapshot.characteristics import Characteristics
from importer.snapshot.history import History
from importer.snapshot.lineage import Lineages
from importer.snapshot.mappings import Mappings
from importer.snapshot.resources import Resources
from importer.snapshot.search import Search
from importer.snapshot.syncs import Syncs
from importer.snapshot.tags import TagCounter, Tags
from importer.store.store import Store


class Snapshot:
    """All its answers agree with each other, whatever jobs commit meanwhile. It never waits for one."""

    def __init__(self, store: Store, model: Model, tag_counter: TagCounter) -> None:
        self.model = model
        """The operating model. Snapshots share it, so do not change it."""
        self.resources = Resources(store, model)
        self.search = Search(store, model)
        self.characteristics = Characteristics(store, model)
        self.tags = Tags(store, tag_counter)
        self.lineage = Lineages(store, model)
        self.mappings = Mappings(store, model)
        self.syncs = Syncs(store, model)
        self.history = History(store, model)
