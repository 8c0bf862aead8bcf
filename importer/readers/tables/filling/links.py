"""Cells that are hyperlinks."""

import re
from collections.abc import Iterable, Iterator

from importer.readers.tables.filling.builder import CommandBuilder
from importer.readers.tables.formats.grid import Grid, Row
from importer.report.problem import Fault

_FOR_ADDRESSES = re.compile(r"\b(ur[il]|(hyper)?link|web ?(site|page))s?\b", re.IGNORECASE)


def is_for_addresses(name: str) -> bool:
    return bool(_FOR_ADDRESSES.search(name.replace("_", " ")))


def with_address(text: str, address: str, attribute: str) -> str:
    """A link as the value of an attribute type."""
    if _shows(text, address):
        return text
    return address if not text or is_for_addresses(attribute) else f"{text} ({address})"


def lost_address(text: str, address: str, attribute: str) -> Fault | None:
    """The fault if an attribute type wants an address, and the workbook holds only the link's text."""
    if address or not text or not is_for_addresses(attribute) or re.match(r"\w+:|www\.", text):
        return None
    message = "a formula computes this link's address, which the workbook does not hold; let the cell show the address"
    return Fault("bad-value", message, cause="computed link")


def _shows(text: str, address: str) -> bool:
    """Whether a cell's text is its link's address, which a spreadsheet may have completed with "https://"."""
    return address.rstrip("/") in text or re.sub(r"^(https?://|mailto:)|/$", "", address) == text.rstrip("/")


class Links:
    def __init__(self, grid: Grid, builders: list[CommandBuilder]) -> None:
        self._links = grid.links
        slots = [slot for builder in builders for slot in builder.filler.slots]
        self._read = {slot.column for slot in slots}
        self._attributes = {slot.column: "URL" for slot in slots if slot.steps[-1].endswith("EntityUrl")}
        self._attributes |= {
            slot.column: slot.steps[1] for builder in builders for slot in builder.filler.text_slots if slot.steps[1:]
        }
        for slot in slots:  # a name stays a name, even if an attribute repeats it
            if slot.steps[-1] == "name":
                self._attributes.pop(slot.column, None)
        self.unused: list[int] = []
        """The rows in which a link's address has no place."""

    def followed(self, rows: Iterable[Row], faults: list[tuple[int, Fault]]) -> Iterator[Row]:
        for number, cells, typed in rows:
            for column, address in self._links.get(number, {}).items():
                if column in self._attributes and column < len(cells):
                    if fault := lost_address(cells[column], address, self._attributes[column]):
                        faults.append((column, fault))
                    cells[column] = with_address(cells[column], address, self._attributes[column])
                elif column in self._read and column < len(cells) and not _shows(cells[column], address):
                    self.unused.append(number)
            yield number, cells, typed
