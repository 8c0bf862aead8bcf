from importer.commands.binder import Binder, Raw
from importer.commands.command import ResourceCommand
from importer.commands.lists import Lists
from importer.commands.resource import complete
from importer.kinds import DOMAIN
from importer.model import facts
from importer.model.entry import DOMAIN_TYPES


def bind(raw: Raw, binder: Binder, lists: Lists) -> ResourceCommand:
    subject = binder.domain(raw["identifier"], "/identifier")
    assert subject is not None
    lists.text(facts.DESCRIPTION, raw.get("description"))
    lists.owners(raw.get("responsibilities"))
    command = ResourceCommand(
        binder.number,
        DOMAIN,
        subject,
        name=raw.get("name"),
        container=binder.community(raw.get("community"), "/community"),
        type=binder.named(DOMAIN_TYPES, raw.get("type"), "/type"),
    )
    return complete(command, raw, binder, lists)
