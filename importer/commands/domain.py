from importer.commands.binder import Binder, Raw
from importer.commands.command import ResourceCommand
from importer.commands.fact_collector import FactCollector
from importer.kinds import DOMAIN
from importer.model import facts
from importer.model.entry import DOMAIN_TYPES


def bind(raw: Raw, binder: Binder, collector: FactCollector) -> ResourceCommand:
    subject = binder.domain(raw["identifier"], "/identifier")
    assert subject is not None
    collector.text(facts.DESCRIPTION, raw.get("description"))
    collector.owners(raw.get("responsibilities"))
    community = binder.community(raw.get("community"), "/community")
    type = binder.named(DOMAIN_TYPES, raw.get("type"), "/type")
    return ResourceCommand(binder.number, DOMAIN, subject, name=raw.get("name"), container=community, type=type)
