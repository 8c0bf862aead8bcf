"""From the names that a person gives to a filter of stored rows."""

from dataclasses import replace

from importer.errors import faults_as_errors
from importer.filters import Criteria, Ownership, ResourceFilter
from importer.kinds import ASSET, DOMAIN
from importer.model import facts
from importer.model.entry import ASSET_TYPES, ATTRIBUTE_TYPES, STATUSES, USER_GROUPS, USERS
from importer.model.model import Model
from importer.search.descriptions import DESCRIPTION, FROM_SOURCE, attribute_key
from importer.search.owners import Owners
from importer.store.rows import Resource


def assets_in(container: Resource | None) -> ResourceFilter:
    if container is None:
        return ResourceFilter(ASSET)
    if container.kind == DOMAIN:
        return ResourceFilter(ASSET, parent=container.uuid)
    return ResourceFilter(ASSET, within=container.uuid)


def narrowed(wanted: ResourceFilter, criteria: Criteria, model: Model, owners: Owners) -> ResourceFilter:
    """By all but the text and the place."""
    lacks_owner = any(name.casefold() in ("owner", "owners") for name in criteria.missing)
    with faults_as_errors():
        types = [model.find(ASSET_TYPES, name).entry.pk for name in criteria.type]
        return replace(
            wanted,
            types=model.with_subtypes(types) or None,
            statuses=[model.find(STATUSES, name).entry.pk for name in criteria.status] or None,
            tags=criteria.tag,
            lacks=[key for name in criteria.missing for key in _keys(model, name)],
            owned=_owned(criteria, model, owners) if criteria.owner else None,
            not_owned=Ownership(None, owners.source_key, None, owners.domains_of(None)) if lacks_owner else None,
        )


def _keys(model: Model, name: str) -> list[str]:
    """The facts that an asset must be without, to be missing this."""
    if name.casefold() in ("owner", "owners"):
        return []
    if name.casefold() in ("tag", "tags"):
        return [facts.TAGS]
    entries = [model.find(ATTRIBUTE_TYPES, name.removeprefix("attributes.")).entry]
    if entries[0].id == DESCRIPTION and not name.startswith("attributes."):
        entries += model.spelled(ATTRIBUTE_TYPES, "id", FROM_SOURCE)  # what its source documents is not undocumented
    return list(map(attribute_key, entries))


def _owned(criteria: Criteria, model: Model, owners: Owners) -> Ownership:
    known = (model.get(section, name) for name in criteria.owner for section in (USERS, USER_GROUPS))
    pks = {entry.pk for entry in known if entry}
    return Ownership(pks, owners.source_key, criteria.owner, owners.domains_of(pks))
