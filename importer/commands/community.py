from importer.commands.binder import Binder, Raw
from importer.commands.command import ResourceCommand
from importer.commands.lists import Lists
from importer.commands.resource import complete
from importer.kinds import COMMUNITY
from importer.model import facts


def bind(raw: Raw, binder: Binder, lists: Lists) -> ResourceCommand:
    lists.text(facts.DESCRIPTION, raw.get("description"))
    lists.text(facts.LANGUAGE, raw.get("language"))
    lists.owners(raw.get("responsibilities"))
    command = ResourceCommand(
        binder.number,
        COMMUNITY,
        binder.ref(raw["identifier"], "/identifier"),
        name=raw.get("name"),
        container=binder.community(raw.get("parent"), "/parent"),
    )
    return complete(command, raw, binder, lists)
