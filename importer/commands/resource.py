"""What the commands about the four kinds of resource have in common."""

from importer.commands.command import ResourceCommand
from importer.commands.fact_collector import FactCollector
from importer.model import facts

# The single fields, as `ResourceCommand.keys` has them beside the keys of facts.
NAME, DISPLAY_NAME, CONTAINER, TYPE, STATUS = "name", "display_name", "container", "type", "status"


def add_facts_and_keys(command: ResourceCommand, collector: FactCollector) -> None:
    keys = [*collector.facts]
    if keys:
        command.facts = facts.encode_stated(collector.facts)
    command.blanks = collector.blanks
    if command.type:
        keys.append(TYPE)
    if command.display_name:
        keys.append(DISPLAY_NAME)
    if command.name:
        keys.append(NAME)
    if command.container is not None:
        keys.append(CONTAINER)
    if command.status:
        keys.append(STATUS)
    command.keys = " ".join(keys)
