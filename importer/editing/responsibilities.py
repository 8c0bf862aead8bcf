"""Responsibilities: an owner in a role on a community, domain or asset."""

from collections.abc import Sequence
from uuid import UUID

from importer.editing.edit import ById, Edit, Name
from importer.editing.editor import Editor, by_id, described, not_found
from importer.kinds import ASSET, COMMUNITY, DOMAIN, KIND_NAMES
from importer.model import facts
from importer.model.entry import ROLES, USER_GROUPS, USERS
from importer.report.problem import Fault
from importer.report.wording import quote
from importer.store.rows import Resource
from importer.views.ids import derived_id, origin_of


class AddResponsibility(Edit, kw_only=True):
    role_id: UUID
    owner_id: UUID
    resource_id: UUID
    """Required: the catalog has no global roles."""
    resource_type: Name | None = None


class RemoveResponsibility(ById):
    pass


class SetResponsibilities(ById, kw_only=True):
    """Replaces an asset's owners in one role."""

    role_id: UUID
    owner_ids: list[UUID]


class _Owners:
    """The owners of each resource and role that one request edits."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._owners: dict[tuple[int, int], tuple[Resource, dict[str, int]]] = {}

    def of(self, resource: Resource, role: int) -> dict[str, int]:
        """Each owner's `pk`, by the responsibility's id. Change the result to change the owners."""
        if (resource.pk, role) not in self._owners:
            stored = facts.decode(resource.facts).get(f"{facts.OWNERS}{role}", ())
            owners = {derived_id(resource.pk, role, owner): int(owner) for owner in stored}
            self._owners[resource.pk, role] = resource, owners
        return self._owners[resource.pk, role][1]

    def apply(self) -> None:
        model = self._editor.model
        for (_, role), (resource, owners) in self._owners.items():
            entries = (model[pk] for pk in owners.values() if pk)
            listed = [{"user" if owner.section == USERS else "userGroup": by_id(owner.id)} for owner in entries]
            self._editor.state(resource.kind, resource.uuid, responsibilities={model[role].id: listed})
        self._editor.apply()


def add_responsibilities(editor: Editor, edits: Sequence[AddResponsibility]) -> None:
    editor.load(edit.resource_id for edit in edits)
    owners = _Owners(editor)
    for edit in editor.each(edits):
        kinds = sorted((ASSET, DOMAIN, COMMUNITY), key=lambda kind: KIND_NAMES[kind] != edit.resource_type)
        resource = editor.resource(edit.resource_id, "resourceId", *kinds)
        if edit.resource_type not in (None, KIND_NAMES[resource.kind]):
            message = f"resourceId names {described(resource)}, not a resource of type {quote(edit.resource_type)}"
            raise Fault("conflict", message, "resourceType")
        role = editor.entry(edit.role_id, "roleId", ROLES)
        owner = editor.entry(edit.owner_id, "ownerId", USERS, USER_GROUPS)
        id, present = derived_id(resource.pk, role.pk, str(owner.pk)), owners.of(resource, role.pk)
        if id in present:
            message = f"this responsibility already exists: {quote(owner.name)} is {role.name} of {described(resource)}"
            raise Fault("already-exists", message, "ownerId")
        present[id] = owner.pk
    owners.apply()


def remove_responsibilities(editor: Editor, edits: Sequence[RemoveResponsibility]) -> None:
    resources = editor.store.get(Resource, {origin_of(str(edit.id))[0] for edit in edits})
    owners = _Owners(editor)
    for edit in editor.each(edits):
        pk, role = origin_of(id := str(edit.id))
        if pk not in resources or id not in owners.of(resources[pk], role):
            raise not_found("responsibility", id)
        owners.of(resources[pk], role)[id] = 0  # not deleted, so that a request may list it twice
    owners.apply()


def set_responsibilities(editor: Editor, edits: Sequence[SetResponsibilities]) -> None:
    editor.load(edit.id for edit in edits)
    owners = _Owners(editor)
    for edit in editor.each(edits):
        asset, role = editor.resource(edit.id, "", ASSET), editor.entry(edit.role_id, "roleId", ROLES)
        present = owners.of(asset, role.pk)
        present.clear()
        for index, id in enumerate(edit.owner_ids):
            owner = editor.entry(id, f"ownerIds[{index}]", USERS, USER_GROUPS)
            present[derived_id(asset.pk, role.pk, str(owner.pk))] = owner.pk
    owners.apply()
