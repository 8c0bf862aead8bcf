"""An OpenLineage event (specification 2-0-2), as far as the catalog uses it. Other fields and facets are dropped."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

import msgspec

from importer.readers.json_scanner import TOO_DEEP
from importer.report.problem import Fault
from importer.report.wording import quote

Text = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")]
Name = Annotated[str, msgspec.Meta(pattern=r"^\s*[^\s\x00][^\x00]*$")]
EventType = Literal["START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER"]

_EPOCH = datetime.fromtimestamp(0, UTC)
_PASSWORD = re.compile(r"://[^/@:]*:[^/]*@")


class _Part(msgspec.Struct, rename="camel", omit_defaults=True, kw_only=True):
    pass


class Named(_Part):
    namespace: Name
    name: Name

    def __post_init__(self) -> None:
        self.namespace = _PASSWORD.sub("://", self.namespace)  # producers make namespaces from connection URLs


class _Facet(_Part):
    is_deleted: bool | None = msgspec.field(default=None, name="_deleted")


class Documentation(_Facet):
    description: Text | None = None


class Owner(_Part):
    name: Text


class Ownership(_Facet):
    owners: list[Owner] | None = None


class SchemaField(_Part):
    name: Text
    type: Text | None = None
    description: Text | None = None
    fields: "list[SchemaField] | None" = None


class Schema(_Facet):
    fields: list[SchemaField] | None = None


class Transformation(_Part):
    type: Text
    subtype: Text | None = None


class InputField(Named):
    name: Text
    """Airflow leaves it empty for a column whose table it does not know."""
    field: Text
    transformations: list[Transformation] | None = None


class OutputField(_Part):
    input_fields: list[InputField] | None = None


class ColumnLineage(_Facet):
    fields: dict[Text, OutputField] | None = None


class Symlink(Named):
    type: Text = ""


class Symlinks(_Facet):
    identifiers: list[Symlink] | None = None


class DatasetType(_Facet):
    dataset_type: Text | None = None


class Lifecycle(_Facet):
    lifecycle_state_change: Text | None = None


class JobFacets(_Part):
    documentation: Documentation | None = None
    ownership: Ownership | None = None


class DatasetFacets(JobFacets):
    schema: Schema | None = None
    column_lineage: ColumnLineage | None = None
    symlinks: Symlinks | None = None
    dataset_type: DatasetType | None = None
    lifecycle_state_change: Lifecycle | None = None

    def __post_init__(self) -> None:
        if self.schema and not (self.schema.fields or self.schema.is_deleted):  # the producer does not know them
            self.schema = None


class Dataset(Named):
    facets: DatasetFacets | None = None


class Job(Named):
    facets: JobFacets | None = None


class Run(_Part):
    run_id: Name


class Event(_Part):
    """A RunEvent has a run and a job, a JobEvent only a job, and a DatasetEvent only a dataset."""

    event_time: str
    event_type: EventType | None = None
    run: Run | None = None
    job: Job | None = None
    inputs: list[Dataset] | None = None
    outputs: list[Dataset] | None = None
    dataset: Dataset | None = None

    @property
    def instant(self) -> int:
        """In microseconds since 1970. A time without a zone is UTC."""
        time = datetime.fromisoformat(self.event_time.upper())
        return (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)

    @property
    def run_id(self) -> str:
        return self.run.run_id.lower() if self.run else ""


def event_of(value: Any, path: str = "$") -> Event:
    """Raises a `Fault` that names the wrong field, by a JSONPath that starts with `path`."""

    def wrong(reason: str, field: str) -> Fault:
        return Fault("schema", f"{path}{field}: {reason}")

    try:
        event = msgspec.convert(value, Event)
    except msgspec.ValidationError as error:
        raise wrong(*_explained(str(error))) from None
    except RecursionError:
        raise Fault("limit", TOO_DEEP) from None
    if not _is_date_and_time(event.event_time):
        raise wrong(f"{quote(event.event_time)} is no date and time like 2026-03-01T10:20:30Z", ".eventTime")
    if not event.job and (event.run or event.event_type or not event.dataset):
        raise wrong("this field is required", ".job")
    if event.event_type and not event.run:
        raise wrong("an event with an eventType needs this field", ".run")
    return event


def _is_date_and_time(text: str) -> bool:
    try:
        datetime.fromisoformat(text.upper())
    except ValueError:
        return False
    return len(text) > len("2026-03-01")


def _explained(message: str) -> tuple[str, str]:
    """The reason and the field in one of msgspec's messages."""
    reason, _, place = message.partition(" - at `")
    field = place.partition("$")[2].removesuffix("`")
    if missing := re.fullmatch(r"Object missing required field `(\w+)`", reason):
        return "this field is required", f"{field}.{missing[1]}"
    if "matching regex" in reason:
        return "this is blank, or holds a NUL character", field
    if reason.startswith("Invalid enum"):
        return "this must be START, RUNNING, COMPLETE, ABORT, FAIL or OTHER", field
    return reason[0].lower() + reason[1:], field
