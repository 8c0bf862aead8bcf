"""Supplements: the ids that edited attributes, relations and tags keep, and other fields of the Core API."""

from importer.store.migrations.schema import versioned

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    versioned("supplement", "fields:text")
