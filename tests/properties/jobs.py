"""A job as plain data, and how a real catalog does it."""

import json
from dataclasses import dataclass, field

import yaml

from tests.properties.world import DOMAINS, USES
from tests.support import community, domain

FEED = "f"
CONTAINERS = [community("C"), *map(domain, DOMAINS)]
_TARGET = {
    "name": "item",
    "key": ["id"],
    "deleteWhen": "gone",
    "optional": ["gone", "name", "domain", "type", "status", "Note", "tags", "uses"],
    "set": {
        "name": "{name}",
        "domain": {"name": "{domain}", "community": {"name": "C"}},
        "type.name": "{type}",
        "status.name": "{status}",
        "attributes.Note": "{Note}",
        "tags": "{tags}",
        f"relations.{USES}:TARGET": "{ref('item', uses)}",
    },
}


@dataclass
class Job:
    verb: str
    """"run", "sync", "batch", "finalize" or "upsert"."""
    sync: str | None = None
    commands: list = field(default_factory=list)
    options: dict = field(default_factory=dict)
    records: list = field(default_factory=list)
    """What an upsert's feed reads. Its `commands` say the same, with a REMOVE for each delete."""

    def perform(self, catalog, folder, **options):
        options = self.options | options
        match self.verb:
            case "run":
                return catalog.run(self.commands, **options)
            case "finalize":
                return catalog.finalize(self.sync, **options)
            case "upsert":
                return self._upsert(catalog, folder, **options)
        return catalog.sync(self.sync, self.commands, batch=self.verb == "batch", **options)

    def _upsert(self, catalog, folder, on_missing=None, edits=None, max_share=None, precedence=None, **options):
        settings = {"onMissing": on_missing, "edits": edits, "maxShare": max_share, "precedence": precedence}
        feed = {
            "feed": FEED,
            "system": FEED,
            "source": {"type": "jsonl", "path": "records.jsonl"},
            "sync": {name: value for name, value in settings.items() if value},
            "commands": CONTAINERS,
            "targets": [_TARGET],
        }
        (folder / "records.jsonl").write_text("".join(json.dumps(record) + "\n" for record in self.records))
        (folder / "feed.yaml").write_text(yaml.safe_dump(feed, sort_keys=False))
        return catalog.feeds.run(folder / "feed.yaml", **options)

    def __str__(self):
        return "\n    ".join([f"{self.verb} {self.sync or ''} {self.options or ''}", *map(json.dumps, self.commands)])
