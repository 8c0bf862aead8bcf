"""The answer to a write."""

from collections.abc import Sequence

from importer.catalog import Catalog
from importer.editing.edit import Edit
from importer.editing.results import Written, written
from importer.model.entry import ROLES, Entry
from importer.model.model import Model
from importer.service.rest import complex_relations, shapes
from importer.service.rest.entry_shapes import shape as entry_shape
from importer.service.rest.wire import Shape
from importer.snapshot.values import ComplexRelationView, FactView, RelationView, ResourceView, Tag


def answer(catalog: Catalog, job: str, edits: Sequence[Edit]) -> list[Shape]:
    """What the job wrote, whatever later ones have done to it."""
    with catalog.snapshot(after=job) as snapshot:
        return [_shape(snapshot.model, one) for one in written(snapshot, edits)]


def _shape(model: Model, one: Written) -> Shape:
    match one:
        case ResourceView():
            return shapes.resource(one)
        case ComplexRelationView():
            return complex_relations.shape(model, one)
        case FactView():
            return shapes.responsibility(one) if one.type.section == ROLES else shapes.attribute(one)
        case RelationView():
            return shapes.relation(one)
        case Tag():
            return shapes.tag(one)
        case Entry():
            return entry_shape(model, one)
