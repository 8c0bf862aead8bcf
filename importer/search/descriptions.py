"""The facts that describe a resource."""

from importer.model import facts
from importer.model.entry import ATTRIBUTE_TYPES, Entry
from importer.model.model import Model
from importer.search.text import without_tags

DESCRIPTION = "00000000-0000-0000-0000-000000003114"
DEFINITION = "00000000-0000-0000-0000-000000000202"
FROM_SOURCE = "00000000-0000-0000-0001-000500000074"


def attribute_key(entry: Entry) -> str:
    return f"{facts.ATTRIBUTE}{entry.pk}"


class Descriptions:
    def __init__(self, model: Model) -> None:
        entries = (e for id in (DESCRIPTION, DEFINITION, FROM_SOURCE) for e in model.spelled(ATTRIBUTE_TYPES, "id", id))
        self.is_rich = {facts.DESCRIPTION: True} | {attribute_key(e): e.string_type == "RICH_TEXT" for e in entries}
        """By the key of each fact that describes."""

    def of(self, stored: facts.Facts) -> list[str]:
        """As plain text, with what people wrote before what a source system says."""
        return [
            without_tags(value) if is_rich else value
            for key, is_rich in self.is_rich.items()
            for value in stored.get(key, ())
        ]
