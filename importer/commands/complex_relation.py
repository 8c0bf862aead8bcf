from importer.commands.binder import Binder, Raw
from importer.commands.command import ResourceCommand
from importer.commands.fact_collector import FactCollector
from importer.commands.reference import Ref, pack
from importer.kinds import COMPLEX_RELATION
from importer.model.entry import COMPLEX_RELATION_TYPES


def bind(raw: Raw, binder: Binder, collector: FactCollector) -> ResourceCommand:
    type = binder.named(COMPLEX_RELATION_TYPES, raw.get("complexRelationType"), "/complexRelationType")
    # Under an unknown type, every leg would be unknown too.
    relations = raw.get("relations") if type or not raw.get("complexRelationType") else None
    legs = binder.links(relations, "/relations", lambda key, path: binder.leg_key(key, path, type))
    collector.attributes(raw.get("attributes") or {})
    if raw.get("identifier"):
        subject = binder.complex_relation(raw["identifier"], "/identifier", type)
        return ResourceCommand(binder.number, COMPLEX_RELATION, subject, type=type, packed_links=pack(legs))
    binder.warn("no identifier", "Collibra needs an identifier on a complex relation", "")
    binder.require_legs(raw["relations"], "/relations")
    subject = Ref(legs=tuple(leg for leg in legs if leg.targets))
    return ResourceCommand(binder.number, COMPLEX_RELATION, subject, type=type, exact_legs=True)
