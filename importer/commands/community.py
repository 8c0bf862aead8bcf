from importer.commands.binder import Binder, Raw
from importer.commands.command import ResourceCommand
from importer.commands.fact_collector import FactCollector
from importer.kinds import COMMUNITY
from importer.model import facts


def bind(raw: Raw, binder: Binder, collector: FactCollector) -> ResourceCommand:
    collector.text(facts.DESCRIPTION, raw.get("description"))
    collector.text(facts.LANGUAGE, raw.get("language"))
    collector.owners(raw.get("responsibilities"))
    subject = binder.ref(raw["identifier"], "/identifier")
    parent = binder.community(raw.get("parent"), "/parent")
    return ResourceCommand(binder.number, COMMUNITY, subject, name=raw.get("name"), container=parent)
