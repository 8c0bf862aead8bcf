"""The catalog as one pass over a file sees it."""

from dataclasses import dataclass

from importer.applier.options import Options
from importer.applier.writer import Writer
from importer.model.model import Model
from importer.resolvers.resources import Resolver
from importer.store.store import Store


@dataclass(frozen=True, slots=True)
class Workspace:
    """Read resources and mappings through `resolver`, and change them through `writer`: `store` lags until a flush."""

    store: Store
    model: Model
    options: Options
    resolver: Resolver
    writer: Writer
    first_pk: int
    """Rows from this `pk` on are new in this file."""
