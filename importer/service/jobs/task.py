"""What a job is asked to do."""

from typing import Any, Literal

import msgspec
from msgspec.structs import replace

TENANT_VERBS = ("pull", "push")
REMOTE_VERBS = ("feed", *TENANT_VERBS)
"""They wait for other systems, so they have a queue of their own."""
LINEAGE = "lineage"
"""Applies OpenLineage events from the service's inbox, so it is no verb of `Catalog`."""


class File(msgspec.Struct, omit_defaults=True):
    """An upload, and how to read it."""

    upload: str
    name: str
    """What problems and the history call it."""
    format: Literal["json", "csv", "excel", "table"] = "json"
    """A "table" is CSV or a workbook, whichever it turns out to be."""
    options: dict[str, Any] = {}
    """Of a table: the keyword arguments of `Table`. A `template` is JSON text, never a path."""
    delete: Literal["never", "on-success", "always"] = "never"
    """Whether the upload goes when the job ends, rather than when it expires."""


class Task(msgspec.Struct, omit_defaults=True):
    """A call of a writing verb: one of `importer.service.jobs.verbs.VERBS`, which are mostly `Catalog`'s own.

    Task("run", files=[File(upload.id, upload.name)], dry_run=True)
    Task("sync", ["crm"], {"batch": True}, files=[...])
    Task("undo", [job_id], {"force": True})
    Task("delete", options={"id": asset_id})
    Task("prune_mappings", [system])
    """

    verb: str
    arguments: list[Any] = []
    """Positional, before the files."""
    options: dict[str, Any] = {}
    files: list[File] = []
    dry_run: bool = False

    @property
    def batch_of(self) -> str | None:
        """The sync that this is a batch of. If the batch is lost, its cycle must be marked as spoiled."""
        return self.arguments[0] if self.options.get("batch") and not self.dry_run else None

    @property
    def feed(self) -> str | None:
        """The feed that this runs."""
        return self.arguments[0] if self.verb == "feed" else None

    @property
    def sends(self) -> bool:
        """Whether it writes to the tenant, which nothing rolls back."""
        return self.verb == "push" and not self.dry_run

    def approved(self, plan: str | None) -> "Task":
        """The job that makes a dry run's changes, and is refused if its own would differ."""
        return replace(self, options=self.options | ({"expect": plan} if plan else {}), dry_run=False)

    def previewed(self, **added: Any) -> "Task":
        """The same job as a dry run, without the plan that it expected."""
        options = {name: value for name, value in self.options.items() if name != "expect"}
        return replace(self, options=options | added, dry_run=True)
