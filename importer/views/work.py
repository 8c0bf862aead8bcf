"""Claims' values, and other people's work, as people read them."""

from collections import Counter
from collections.abc import Iterator

from pyroaring import BitMap64

from importer.commands.resource import CONTAINER, DISPLAY_NAME, STATUS, TYPE
from importer.kinds import CONTAINER_FIELD
from importer.model import facts
from importer.ownership.claims import Values
from importer.ownership.work import OthersWork
from importer.report.wording import plural
from importer.store.rows import Relation, Resource
from importer.views.namer import Namer, fact_field


def field_of(namer: Namer, kind: int, key: str) -> str:
    """As a diff calls it."""
    fields = {DISPLAY_NAME: "displayName", CONTAINER: CONTAINER_FIELD.get(kind, "")}
    return fields[key] if key in fields else fact_field(namer.model, key)


def in_words(namer: Namer, kind: int, values: Values) -> dict[str, list[str]]:
    """By field."""
    fields: dict[str, list[str]] = {}
    for key, value in sorted(values):
        if key == CONTAINER or key[0] == facts.LEG:
            value = namer.label_of(int(value))
        elif key in (TYPE, STATUS) or key[0] == facts.OWNERS:
            value = namer.model[int(value)].name
        fields.setdefault(field_of(namer, kind, key), []).append(value)
    return fields


def work_in_words(work: OthersWork, resources: BitMap64) -> Iterator[tuple[Resource, str, list[str]]]:
    """Each resource with its label, and the fields, relations and legs that are other people's."""
    namer, relations, legs = Namer(work.store, work.model), Counter[int](), Counter[int]()
    for chunk in work.store.each(Relation, work.relations(resources)):
        relations.update(pk for one in chunk for pk in {one.source, one.target} if pk in resources)
    for holder in work.complex_relations(resources):
        legs.update(pk for pk in facts.assets_in(holder.facts) if pk in resources)
    namer.load(resources)
    for resource, values in work.values(resources):
        parts = sorted({field_of(namer, resource.kind, key) for key, _ in values})
        counts = ((relations[resource.pk], "relation"), (legs[resource.pk], "complex relation"))
        yield resource, namer.label(resource), parts + [plural(count, noun) for count, noun in counts if count]
