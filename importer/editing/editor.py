"""Turning a request's edits into import commands, against the catalog as the job finds it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from importer.applier.options import ListMode, Options, Overwrite
from importer.editing.edit import Typed
from importer.errors import InputError
from importer.jobs.assumptions import create_container, create_entries
from importer.jobs.job import Job
from importer.kinds import COMMUNITY, DOMAIN, KIND_NAMES, noun
from importer.model.assuming import AssumingModel
from importer.model.entry import COMPLEX_RELATION_TYPES, LEG_TYPES, NOUNS, Entry
from importer.model.model import PUBLIC_ID
from importer.readers.objects import Objects
from importer.report.problem import Fault, Problem, steps_of
from importer.report.wording import quote
from importer.store.rows import Resource

T = TypeVar("T")

_RESERVED = "00000000-0000-0000-"
_FIELD_OF_COMMAND = {"parent": "parentId", "type": "typeId", "relations": "legs"}


class _Stated(NamedTuple):
    number: int
    command: dict[str, Any]


class Editor:
    """Looks up what the edits name, collects their commands, and applies them.

    A `Fault` is about the current edit, and its path is the name of that edit's field. The look-ups take that name as
    `field`, which is empty for the edit's own subject.

    With `assumes`, a look-up creates a missing entry, community or domain, unless it is the edit's own subject.
    """

    def __init__(self, job: Job, *, is_bulk: bool, assumes: bool = False) -> None:
        self._assumes = assumes
        self.job, self.store, self.model = job, job.store, job.model
        self.number = 0
        """The index of the current edit, which a refusal names."""
        self._is_bulk = is_bulk
        self._resources: dict[UUID, Resource] = {}
        self._stated: list[_Stated] = []
        self._claimed: set[object] = set()

    def each(self, items: Sequence[T]) -> Iterator[T]:
        """Iterates over the edits, or over one item for each of them, and keeps `number` up to date."""
        for self.number, item in enumerate(items):
            self.job.pulse()
            yield item

    def load(self, ids: Iterable[UUID | None]) -> None:
        """Fetch at once all the resources that will be asked for."""
        wanted = {str(id): id for id in set(ids) if id}
        self._resources |= {wanted[found.uuid]: found for found in self.store.find(Resource, "uuid", wanted)}

    def resource(self, id: UUID, field: str, *kinds: int) -> Resource:
        if self._assumes and field and id not in self._resources and kinds[0] in (COMMUNITY, DOMAIN):
            create_container(self.job, kinds[0], str(id))
            self.load([id])
        found = self._resources.get(id)
        if found is None or found.kind not in kinds:
            raise not_found(noun(kinds[0]), id, field)
        return found

    def entry(self, id: UUID, field: str, *sections: str, values: Iterable[object] = ()) -> Entry:
        """An attribute type that is assumed gets a kind that takes all the `values`."""
        for section in sections:
            for found in self.model.spelled(section, "id", str(id)):
                return found
        if self._assumes and field:
            return self._assumed(sections[0], str(id), values)
        fault = not_found(" or ".join(NOUNS[section] for section in sections), id, field)
        fault.cause = f"{sections[0]} {id}"  # as an import's unknown entry has
        raise fault

    def type_of(self, edit: Typed, section: str, values: Iterable[object] = ()) -> Entry:
        by_id = self.entry(edit.type_id, "typeId", section, values=values) if edit.type_id else None
        if edit.type_public_id is None:
            if by_id is None:
                raise Fault("schema", "give typeId or typePublicId", "typeId")
            return by_id
        for found in self.model.spelled(section, "public", edit.type_public_id):
            if by_id not in (None, found):
                raise Fault("conflict", f"typeId and typePublicId name different {NOUNS[section]}s", "typePublicId")
            return found
        if self._assumes:
            return by_id or self._assumed(section, PUBLIC_ID + edit.type_public_id, values)
        raise not_found(NOUNS[section], edit.type_public_id, "typePublicId")

    def assume_complex_relation_type(self, id: UUID, legs: Iterable[UUID]) -> None:
        """Creates the type with these legs, if it is missing and the editor assumes."""
        if self._assumes and not self.model.spelled(COMPLEX_RELATION_TYPES, "id", str(id)):
            model = AssumingModel(self.model)
            type = model.find(COMPLEX_RELATION_TYPES, str(id)).entry
            for leg in legs:
                model.find(LEG_TYPES, str(leg), type.pk)
            create_entries(self.job, model)

    def _assumed(self, section: str, key: str, values: Iterable[object]) -> Entry:
        model = AssumingModel(self.model)
        entry = model.find(section, key).entry
        for value in values:
            model.observe(entry, value)
        create_entries(self.job, model)
        return self.model.find(section, key).entry

    def once(self, subject: object, field: str = "") -> None:
        """Refuses a second edit of one thing, since it would be unclear which of the two wins."""
        if subject in self._claimed:
            raise Fault("conflict", "an earlier item of this request is about the same thing", field)
        self._claimed.add(subject)

    def require_new(self, id: UUID, holder: str | None = None) -> None:
        """Refuses a chosen id that is reserved or in use. `holder` names the model entry that has it, if any."""
        if str(id).startswith(_RESERVED):
            raise Fault("bad-value", f"ids that start with {_RESERVED} are reserved for what is built in", "id")
        if found := self._resources.get(id):
            holder = described(found)
        if holder:
            raise Fault("already-exists", f"{holder} already exists with this id", "id")
        self.once(id, "id")

    def state(self, kind: int, id: UUID | str, **fields: Any) -> None:
        self._stated.append(_Stated(self.number, command(kind, id, **fields)))

    def apply(self, relations: ListMode = "replace") -> None:
        """Hand the commands to the applier."""
        source = Objects(stated.command for stated in self._stated)
        report = self.job.report
        self.job.apply([source], [], Options(merge=Overwrite(relations=relations)))
        errors, report.problems = report.errors, []  # the warnings are about our commands, not the edits
        for error in errors:
            self.number = self._stated[(error.command or 1) - 1].number
            field = "".join(steps_of(error.path or "")[:1])
            raise Fault(error.code, error.message, _FIELD_OF_COMMAND.get(field, field))

    def refusal(self, fault: Fault) -> InputError:
        """The fault with its place in the body, written as msgspec does: `$[3].domainId`."""
        place = f"[{self.number}]" * self._is_bulk + f".{fault.path}" * bool(fault.path)
        message = f"{fault.message} - at `${place}`" if place else fault.message
        return InputError(Problem(fault.code, message, cause=fault.cause))


def command(kind: int, id: UUID | str, **fields: Any) -> dict[str, Any]:
    return {"resourceType": KIND_NAMES[kind], "identifier": {"id": id}, **fields}


def by_id(id: UUID | str | None) -> dict[str, Any] | None:
    return {"id": id} if id else None


def described(resource: Resource) -> str:
    return f"{noun(resource.kind)} {quote(resource.name or resource.uuid)}"


def require_unchanged(field: str, given: object, stored: str | None) -> None:
    """Scripts send a whole body again to change a part of it. So a field that cannot change may be repeated."""
    if given is not None and str(given) != stored:
        raise Fault("conflict", f"{field} cannot be changed from {quote(stored)}", field)


def not_found(what: str, key: object, field: str = "") -> Fault:
    return Fault("not-found", f"no {what} {quote(str(key))}", field)
