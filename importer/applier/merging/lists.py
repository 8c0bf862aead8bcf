"""The three-way rule for one list of values, such as an attribute's or a leg's."""

from typing import NamedTuple


class ListMerge(NamedTuple):
    stated: set[str]
    """What the author states now."""
    said: set[str]
    """What it has stated before."""
    present: set[str]
    ours: set[str]
    """Those that it alone owns."""
    was_replaced: bool
    """Whether someone has taken one of its values away, or there is no room beside them."""

    @property
    def theirs(self) -> set[str]:
        return self.present - self.ours - self.stated

    @property
    def edit(self) -> set[str]:
        """Others' values that stand in place of the author's. What was only added beside those is never in the way."""
        return self.theirs if self.was_replaced or not self.said else self.theirs & self.said

    @property
    def new_values(self) -> set[str]:
        return {value for value in self.stated - self.said - self.present if value.strip()}

    def with_edit_kept(self, *, adds: bool) -> set[str]:
        return self.present | self.new_values if adds else self.present

    def as_stated(self, *, adds: bool) -> set[str]:
        if adds:
            return self.stated | self.present
        return self.stated | (self.theirs - self.edit) if self.stated else self.theirs
