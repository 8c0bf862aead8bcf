"""What facets say, as plain values. Each gives None where the facet is absent, and nothing where it is deleted."""

from collections.abc import Iterator

import msgspec

from importer.feeds.sources.openlineage.naming import DatasetName
from importer.readers.lineage_events import Dataset, DatasetFacets, InputField, JobFacets, SchemaField, Symlink

_ARRAY_ELEMENT = "_element"
_DECIDE_THE_VALUE = ("CONDITIONAL", "WINDOW")


class Column(msgspec.Struct, array_like=True):
    name: str
    type: str | None = None
    description: str | None = None
    position: int | None = None


def of(dataset: Dataset) -> DatasetFacets:
    return dataset.facets or DatasetFacets()


def description(facets: JobFacets) -> str | None:
    facet = facets.documentation
    return None if facet is None else "" if facet.is_deleted else facet.description


def owners(facets: JobFacets) -> list[str] | None:
    facet = facets.ownership
    return None if facet is None else [] if facet.is_deleted else [owner.name for owner in facet.owners or ()]


def is_view(facets: DatasetFacets) -> bool | None:
    facet = facets.dataset_type
    return None if facet is None else not facet.is_deleted and (facet.dataset_type or "").upper() == "VIEW"


def is_dropped(facets: DatasetFacets) -> bool:
    facet = facets.lifecycle_state_change
    return facet is not None and not facet.is_deleted and facet.lifecycle_state_change == "DROP"


def table_link(facets: DatasetFacets) -> Symlink | None:
    """Spark names a table by the path of its files, and gives the table's name as a symlink."""
    links = facets.symlinks.identifiers if facets.symlinks and not facets.symlinks.is_deleted else None
    return next((link for link in links or () if link.type.upper() == "TABLE"), None)


def columns(facets: DatasetFacets, dataset: DatasetName) -> list[Column] | None:
    """A nested field is a column too, such as "address.city". Only those at the top have a position."""

    def flattened(fields: list[SchemaField] | None, parent: str) -> Iterator[Column]:
        for position, field in enumerate(fields or (), 1):
            if parent and field.name == _ARRAY_ELEMENT:
                yield from flattened(field.fields, parent)
            elif field.name.strip():
                name = dataset.column(f"{parent}.{field.name}" if parent else field.name)
                yield Column(name, field.type, field.description, None if parent else position)
                yield from flattened(field.fields, name)

    facet = facets.schema
    return None if facet is None else [] if facet.is_deleted else list(flattened(facet.fields, ""))


def column_lineage(facets: DatasetFacets) -> Iterator[tuple[str, list[InputField]]]:
    """Each column with the fields that its value is computed from: not those that only filter, join, group or sort."""
    facet = facets.column_lineage
    for name, output in (facet.fields or {}).items() if facet and not facet.is_deleted else ():
        if name.strip():
            yield name, [field for field in output.input_fields or () if _is_named(field) and _gives_value(field)]


def _is_named(field: InputField) -> bool:
    return bool(field.name.strip() and field.field.strip())


def _gives_value(field: InputField) -> bool:
    steps = field.transformations
    return not steps or any(step.type != "INDIRECT" or step.subtype in _DECIDE_THE_VALUE for step in steps)
