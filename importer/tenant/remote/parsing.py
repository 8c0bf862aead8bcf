"""A tenant's answers as items. Its values are taken as they are, also those that an import here would refuse."""

import json
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from importer.errors import UNREACHABLE
from importer.kinds import ASSET, COMPLEX_RELATION, DOMAIN, KIND_NAMES, RESOURCE_KINDS, noun
from importer.model import entry as sections
from importer.model import values
from importer.model.entry import Entry
from importer.report.problem import Fault
from importer.report.wording import quote
from importer.tenant import items
from importer.tenant.items import Item
from importer.tenant.remote import answers
from importer.tenant.remote.model import TenantModel

_NO_CONTAINER = str(uuid.UUID(int=0))
_KINDS = {KIND_NAMES[kind].replace(" ", ""): kind for kind in RESOURCE_KINDS}
_any_number = values.converter(Entry(0, sections.ATTRIBUTE_TYPES, "", "", kind="numeric"))


def kind_of(reference: answers.Reference) -> int:
    """A reference that names none of our kinds is tried as an asset."""
    return _KINDS.get(reference.resource_discriminator or "", _KINDS.get(reference.resource_type or "", ASSET))


class AnswerParser:
    """An entry that an answer refers to, and that the model lacks, is added to the model."""

    def __init__(self, model: TenantModel, default_status: answers.Reference) -> None:
        self.model, self._default_status = model, default_status

    def resource(self, kind: int, answer: answers.Resource) -> Item:
        container = answer.domain or answer.community or answer.parent
        fields: dict[str, str | None] = {
            items.NAME: answer.name or answer.id,
            items.CONTAINER: container.id if container and container.id != _NO_CONTAINER else None,
            items.DESCRIPTION: None if kind == ASSET else answer.description,
        }
        if kind in (DOMAIN, ASSET):
            if answer.type is None or (kind == ASSET and container is None):
                raise Fault(UNREACHABLE, f"the tenant gives {noun(kind)} {quote(answer.name)} no type or no domain")
            section = sections.ASSET_TYPES if kind == ASSET else sections.DOMAIN_TYPES
            fields[items.TYPE] = self.model.entry_for(section, answer.type).id
        if kind == ASSET:
            fields[items.DISPLAY_NAME] = answer.display_name or answer.name
            fields[items.STATUS] = self.model.entry_for(sections.STATUSES, answer.status or self._default_status).id
        return Item(answer.id, kind, items.of_scalars(fields))

    def complex_relation(self, answer: answers.ComplexRelation) -> Item | None:
        """None if its legs cannot be seen, or cannot be told apart."""
        type = self.model.entry_for(sections.COMPLEX_RELATION_TYPES, answer.type)
        found = {items.TYPE: {type.id}}
        for leg in answer.legs or [answers.Leg()]:
            leg_type, asset = self.model.leg_of(type, leg), leg.asset or leg.asset_reference
            if leg_type is None or asset is None:
                return None
            found.setdefault(items.LEG + leg_type.id, set()).add(asset.id)
        for attribute in answer.attributes or ():
            for key, value in self.attribute(attribute):
                found.setdefault(key, set()).add(value)
        return Item(answer.id, COMPLEX_RELATION, {key: sorted(some) for key, some in found.items()})

    def attribute(self, answer: answers.Attribute) -> Iterator[tuple[str, str]]:
        """Its key, with each of its values."""
        type = self.model.entry_for(sections.ATTRIBUTE_TYPES, answer.type)
        for value in answer.value if isinstance(answer.value, list) else [answer.value]:
            if value is not None and value != "":
                yield items.ATTRIBUTE + type.id, _as_stored(type, value)

    def owner(self, answer: answers.Responsibility) -> tuple[str, str]:
        """Its key and value among a resource's fields."""
        is_called_group = "UserGroup" in (answer.owner.resource_type, answer.owner.resource_discriminator)
        is_group = is_called_group or self.model.spelled(sections.USER_GROUPS, "id", answer.owner.id)
        owner = self.model.entry_for(sections.USER_GROUPS if is_group else sections.USERS, answer.owner)
        return f"{items.OWNER}{self.model.entry_for(sections.ROLES, answer.role).id} {owner.id}", owner.id

    def relation(self, answer: answers.Relation) -> Item:
        return items.relation(
            answer.source.id, self.model.entry_for(sections.RELATION_TYPES, answer.type).id, answer.target.id
        )

    def mapping(self, answer: answers.Mapping) -> Item:
        fields = {
            items.SYSTEM: answer.external_system_id,
            items.ENTITY: answer.external_entity_id,
            items.TARGET: answer.mapped_resource and answer.mapped_resource.id,
            items.URL: answer.external_entity_url,
            items.DESCRIPTION: answer.description,
            items.MAPPING_ID: answer.id,
            items.SYNC_DATE: answer.last_sync_date or 0,
            items.SYNC_ACTION: answer.sync_action or "ADD",
        }
        return items.mapping(items.of_scalars(fields))


def _as_stored(type: Entry, value: Any) -> str:
    """A value as the catalog spells its kind, or else as the tenant gave it."""
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, sort_keys=True, default=float)
    with suppress(Fault, ValueError, OverflowError):
        if type.kind == "numeric":
            return _any_number(value)
        if type.kind == "date" and not isinstance(value, str):
            return values.date_at(round(value))
        if type.kind in ("date", "boolean"):
            return values.converter(type)(value)
    return values.as_text(value)
