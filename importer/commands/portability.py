"""What only a strict job flags in a command: we accept it without a word, and Collibra does not."""

from importer.commands.binder import Binder, Raw
from importer.report.problem import pointer


def check_strictly(raw: Raw, binder: Binder) -> None:
    """Warns of what Collibra would refuse in a command. The command must fit our schema."""
    kind, identifier = raw["resourceType"], raw.get("identifier") or {}
    if kind != "Mapping" and raw.get("syncAction") in ("ADD", "UPDATE"):
        binder.warn("syncAction", 'in Collibra only a mapping has a "syncAction"; leave it out', "/syncAction")
    if owners := raw.get("responsibilities"):
        _check_owners(owners, binder)
        if kind == "Asset":
            message = 'Collibra imports these only with "Asset responsibilities support", a setting that starts off'
            binder.notice("asset owners", message, "/responsibilities")
    if kind == "Mapping":
        _check_mapping(raw, identifier, binder)
    elif kind == "Complex Relation":
        identifying = set(map(_leg, identifier.get("relations") or ()))
        for key in raw.get("relations") or ():
            if _leg(key) in identifying:
                message = "Collibra refuses a leg that is both in the identifier and in the body"
                binder.warn("repeated leg", message, pointer("relations", key))


def _check_owners(owners: Raw, binder: Binder) -> None:
    for role, listed in owners.items():
        for index, owner in enumerate(listed or ()):
            for field in ("user", "userGroup"):
                if owner and owner.get(field) and not owner[field].get("id"):
                    message = 'Collibra takes a user or a group only by its "id"'
                    binder.warn("owner by name", message, pointer("responsibilities", role, index, field))


def _check_mapping(raw: Raw, identifier: Raw, binder: Binder) -> None:
    if not (identifier.get("id") or identifier.get("externalSystemId")):
        message = 'Collibra needs "externalSystemId" beside the target that identifies a mapping'
        binder.warn("bare target", message, "/identifier")
    for field in ("externalSystemId", "externalEntityId"):
        if None not in (old := identifier.get(field), new := raw.get(field)) and str(old) != str(new):
            message = "Collibra refuses to change a field that identifies the mapping; identify it by its id"
            binder.warn("changed key", message, pointer(field))


def _leg(key: str) -> str:
    return key.lower().removesuffix(":target")
