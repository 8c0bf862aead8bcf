"""The form of the step "Choose columns", as a table's options and back."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from importer.errors import UsageError
from importer.model import entry as sections
from importer.readers.tables import vocabulary as v
from importer.readers.tables.inference.columns import joined
from importer.readers.tables.inference.proposal import ColumnChoice, Proposal
from importer.readers.tables.layout.rows import Rows
from importer.readers.tables.options import joined_headers
from importer.report.wording import listing, quote
from importer.service.web.import_form import Fields
from importer.views.tables.headers import header_for

SKIP, NEW = "[skip]", "[new]"

_OF_ASSETS = (v.NAME, v.DISPLAY_NAME, v.ASSET_TYPE, v.STATUS, v.TAGS, v.DOMAIN, v.DOMAIN_TYPE, v.COMMUNITY)
_OF_IDENTITY = (v.FULL_NAME, v.ID, v.SYSTEM, v.ENTITY, v.ACTION)
_BY_FIELD = {"domain_name": v.DOMAIN, "community": v.COMMUNITY, "domain_type": v.DOMAIN_TYPE}
_PICKED = (*_BY_FIELD.values(), v.DOMAIN_ID, v.ASSET_TYPE, v.TABLE)
_NAMING = {v.NAME, v.FULL_NAME, v.COLUMN, v.ID, v.ENTITY}


class Domain(NamedTuple):
    id: str
    name: str
    community: str


def menu(vocabulary: v.Vocabulary, asset_type: str) -> dict[str, list[tuple[str, str]]]:
    """The choices for a column, by group: each one's value for `--map`, and its label."""
    model = vocabulary.model
    type = vocabulary.entry(sections.ASSET_TYPES, asset_type)
    sides = (v.RelationSide(entry, way) for entry in model.section(sections.RELATION_TYPES) for way in (True, False))
    relations = {vocabulary.label(side) for side in sides if side.role and type and model.fits(type.pk, side.near)}
    attributes, roles = model.section(sections.ATTRIBUTE_TYPES), model.section(sections.ROLES)
    entries = {
        "Attribute types": [(header_for(vocabulary, one), one.name) for one in attributes],
        "People with a role": [(header_for(vocabulary, one), one.name) for one in roles],
        "Related assets": [(f"{label} > {v.NAME}", label) for label in relations],
    }
    return {
        "The asset": [(field, field) for field in (*_OF_ASSETS, *_OF_IDENTITY)],
        "A data dictionary": [(field, field) for field in v.DICTIONARY_FIELDS],
        **{group: sorted(items, key=lambda item: item[1].casefold()) for group, items in entries.items()},
    }


def fields_of_proposal(
    proposal: Proposal, constants: dict[str, str], domains: list[Domain], *, may_add_types: bool
) -> Fields:
    """The form's first values. `constants` are those that the user gave, by field."""
    fields: Fields = {}
    for number, choice in enumerate(proposal.choices):
        fields[f"column_{number}"] = (NEW if may_add_types else SKIP) if choice.is_new else choice.field or SKIP
        fields[f"name_{number}"] = choice.field if choice.is_new and choice.field else choice.header.rstrip("* ")
    stated = proposal.constants | constants
    domain = _find(domains, stated)
    is_new = not domain and (v.DOMAIN in stated or v.DOMAIN_TYPE in stated)
    fields["domain"] = domain.id if domain else NEW if is_new else ""
    fields |= {name: stated.get(field, "") for name, field in _BY_FIELD.items()}
    fields["domain_type"] = fields["domain_type"] or "Glossary"
    # A type would also be given to the assets that exist, so it is only proposed for a new domain.
    fields["asset_type"] = (stated if is_new else constants).get(v.ASSET_TYPE, "")
    return fields | {"table": stated.get(v.TABLE, "")}


def options_of(
    fields: Fields, choices: list[ColumnChoice], constants: dict[str, str], domains: list[Domain], rows: Rows
) -> dict[str, Any]:
    """Raises `UsageError` for choices that do not add up."""
    chosen: defaultdict[str, list[ColumnChoice]] = defaultdict(list)
    new, vocabulary = [], rows.vocabulary
    for number, choice in enumerate(choices):
        field = fields.get(f"column_{number}") or SKIP
        if field == NEW:
            field = _new_name(fields.get(f"name_{number}", ""), choice, vocabulary)
            new += [] if vocabulary.meaning(field) else [field]
        chosen[field].append(choice)
    ignored = [choice.key for choice in chosen.pop(SKIP, [])]
    if not _NAMING & chosen.keys():
        raise UsageError(
            f"choose the column that is the {quote(v.NAME)} or, in a data dictionary, the {quote(v.COLUMN)}"
        )
    column_map: dict[str, str] = {}
    for field, columns in chosen.items():
        if field == v.NAME and columns[1:]:
            column_map[_join(columns, rows)] = field
        elif columns[1:] and field in (*_OF_ASSETS, *_OF_IDENTITY, *v.LEVELS) and field != v.TAGS:
            raise UsageError(f"only one of {listing(quote(one.header) for one in columns)} can be the {quote(field)}")
        else:
            column_map |= {one.key: field for one in columns if field != one.header or one.is_proposed or field in new}
    kept = {field: value for field, value in constants.items() if field not in _PICKED}
    return {
        "column_map": column_map,
        "new_attributes": new,
        "ignore_columns": ignored,
        "constants": kept | _place(fields, chosen.keys(), domains) | _type(fields, chosen.keys()),
    }


def _join(columns: list[ColumnChoice], rows: Rows) -> str:
    """The columns that make up the name. They keep an earlier order, since another would give other names."""
    keys = sorted(v.fold(choice.key) for choice in columns)
    earlier = (source for source, field in rows.options.mapped_pairs() if field == v.NAME)
    same = (source for source in earlier if sorted(map(v.fold, joined_headers(source))) == keys)
    return next(same, joined([choice.key for choice in columns]))


def _new_name(typed: str, choice: ColumnChoice, vocabulary: v.Vocabulary) -> str:
    name = " ".join(typed.split())
    meaning = vocabulary.meaning(name) or vocabulary.usual(name)
    if not name or "=" in name or (meaning and not meaning.attribute):
        raise UsageError(f"the new attribute type for {quote(choice.header)} needs another name than {quote(name)}")
    return name


def _place(fields: Fields, given: Collection[str], domains: list[Domain]) -> dict[str, str]:
    picked = fields.get("domain", "")
    if picked == NEW:
        place = {field: fields.get(name, "").strip() for name, field in _BY_FIELD.items() if field not in given}
        if not all(place.values()):
            raise UsageError("a new domain needs a name, a community and a type")
        if _find(domains, place):  # which keeps its type
            place.pop(v.DOMAIN_TYPE, None)
        return place
    domain = next((domain for domain in domains if domain.id == picked), None)
    if domain and {v.DOMAIN, v.COMMUNITY, v.DOMAIN_TYPE}.intersection(given):
        raise UsageError("a column says where the assets are; skip that column, or choose no domain")
    if domain:
        return {v.DOMAIN: domain.name, v.COMMUNITY: domain.community} if domain.community else {v.DOMAIN_ID: domain.id}
    if not {v.DOMAIN, v.DOMAIN_ID, v.ID, v.ENTITY, v.RESOURCE_TYPE}.intersection(given):
        raise UsageError("choose a domain")
    return {}


def _type(fields: Fields, given: Collection[str]) -> dict[str, str]:
    if v.COLUMN not in given:
        return {v.ASSET_TYPE: fields["asset_type"]} if fields.get("asset_type") and v.ASSET_TYPE not in given else {}
    if v.TABLE not in given and not fields.get("table", "").strip():
        raise UsageError("name the table that these columns are in")
    return {} if v.TABLE in given else {v.TABLE: fields["table"].strip()}


def _find(domains: list[Domain], place: dict[str, str]) -> Domain | None:
    named = [
        domain
        for domain in domains
        if domain.id == place.get(v.DOMAIN_ID)
        or (domain.name == place.get(v.DOMAIN) and place.get(v.COMMUNITY) in (None, domain.community))
    ]
    return named[0] if len(named) == 1 else None
