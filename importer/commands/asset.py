from importer.commands.binder import Binder, Raw
from importer.commands.command import ResourceCommand
from importer.commands.fact_collector import FactCollector
from importer.kinds import ASSET
from importer.model.entry import ASSET_TYPES, STATUSES


def bind(raw: Raw, binder: Binder, collector: FactCollector) -> ResourceCommand:
    command = ResourceCommand(binder.number, ASSET, binder.asset(raw["identifier"], "/identifier"))
    # Asking for each field that may be there would make checking a command 5% slower than this loop.
    for field, value in raw.items():
        if value is None or field == "resourceType" or field == "identifier":
            continue
        if field == "type":
            command.type = binder.named(ASSET_TYPES, value, "/type")
        elif field == "attributes":
            collector.attributes(value)
        elif field == "relations":
            command.packed_links = binder.relations(value)
        elif field == "displayName":
            command.display_name = value or None
        elif field == "name":
            command.name = value
        elif field == "domain":
            command.container = binder.domain(value, "/domain")
        elif field == "status":
            command.status = binder.named(STATUSES, value, "/status")
        elif field == "tags":
            collector.tags(value)
        elif field == "responsibilities":
            collector.owners(value)
    return command
