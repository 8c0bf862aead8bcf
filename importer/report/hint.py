"""What can be done about a problem, as data: the command line words it as a flag, and a page as a button."""

from typing import Literal

import msgspec

Remedy = Literal[
    "force",
    "merge",
    "preview-again",
    "recursive",
    "choose-columns",
    "load-model",
    "list-jobs",
    "add-feed",
    "remove-feed",
    "reset-feed",
    "map-column",
    "first-pull",
    "pull",
    "push",
    "prefer",
    "delete",
]


class Hint(msgspec.Struct):
    remedy: Remedy
    text: str
    """The advice in the command line's words."""
    values: dict[str, str] = {}
    """What the remedy needs, such as the two ids of a merge."""
