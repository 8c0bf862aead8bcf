"""The template that a table's headers amount to."""

from collections import defaultdict
from typing import Any

from importer.errors import InputError
from importer.model.assuming import AssumingModel
from importer.model.entry import ASSET_TYPES, ATTRIBUTE_TYPES, Entry
from importer.model.values import MULTI_VALUE
from importer.readers.tables import vocabulary as v
from importer.readers.tables.cells import TYPED_LISTS
from importer.readers.tables.inference.columns import TableColumn
from importer.readers.tables.layout.header import Header
from importer.readers.tables.template import WHEN, Raw, Template, placeholders
from importer.report.problem import Fault, Problem
from importer.report.wording import listing, quote, suggesting

Fields = dict[str, str]
"""By field, its placeholder."""

# A data dictionary's asset types and the relations from each to its container, by id since a model may rename them.
_BUILT_IN = "00000000-0000-0000-0000-0000000"
LEVEL_TYPES = {
    v.DATABASE: f"{_BUILT_IN}31006",
    v.SCHEMA: "00000000-0000-0000-0001-000400000002",
    v.TABLE: f"{_BUILT_IN}31007",
    v.COLUMN: f"{_BUILT_IN}31008",
}
_TO_CONTAINER = {
    (v.SCHEMA, v.DATABASE): f"{_BUILT_IN}07024:SOURCE",
    (v.TABLE, v.DATABASE): f"{_BUILT_IN}07045:TARGET",
    (v.TABLE, v.SCHEMA): f"{_BUILT_IN}07043:SOURCE",
    (v.COLUMN, v.TABLE): f"{_BUILT_IN}07042:TARGET",
}
NO_SUCH_FIELD = "no field, attribute type, role or relation is called"


class UnknownHeaders(InputError):
    """Some headers mean nothing, or those that say which asset a row is about are missing."""


def infer(header: Header, vocabulary: v.Vocabulary, given: list[TableColumn]) -> Template:
    """The template for some columns. Raises `UnknownHeaders` if options must say what they are."""
    columns = _TemplateWriter(header, vocabulary)
    named = [column.meaning.role for column in given if column.meaning and column.meaning.owner]
    for column in given:
        columns.add(column)
        if column.meaning and column.meaning.owner == () and column.meaning.role not in named:
            message = 'this finds no user; add the role\'s "User Name" column, or give --ignore-column'
            columns.fail(message, column=column.position)
    if columns.has_unknown_headers:
        raise UnknownHeaders(*columns.problems)
    template: Template = [] if columns.problems else _pruned(columns.commands()) or []
    if not columns.problems:
        read = {*placeholders(template), *placeholders(columns.redundant)}
        for column in (column for column in given if not read.issuperset(placeholders(column.text)) and template):
            message = 'these rows have no use for this; skip it with --ignore-column, or add "{}"'
            columns.fail(message, v.RESOURCE_TYPE, column=column.position)
    if columns.problems:
        raise InputError(*columns.problems)
    return template


class _TemplateWriter:
    def __init__(self, header: Header, vocabulary: v.Vocabulary) -> None:
        self._header, self._vocabulary = header, vocabulary
        self._own: Fields = {}
        self._tags: list[str] = []
        self._attributes: defaultdict[str, list[Raw]] = defaultdict(list)
        self._owners: defaultdict[str, list[Any]] = defaultdict(list)
        self._related: dict[str, tuple[str, Fields]] = {}
        self._assumed_relations: Raw = {}
        self._first_columns: dict[str, int | None] = {}
        self.redundant: list[str] = []
        self.has_unknown_headers = False
        self.problems: list[Problem] = []

    def fail(self, message: str, *values: object, column: int | None = None) -> None:
        self.problems.append(self._header.error(message, *values, column=column))

    def add(self, given: TableColumn) -> None:
        text, column, meaning = given.text, given.position, given.meaning
        texts = [text] if column is not None else TYPED_LISTS.split(text)
        if meaning is None:
            if isinstance(model := self._vocabulary.model, AssumingModel) and model.assumes_types:
                self._assume(model, given)
            elif given.is_stated:
                suggestion = suggesting(self._vocabulary.nearest_headers(given.name)) or "."
                message = NO_SUCH_FIELD + " {}{} --new-attribute {} adds an attribute type"
                self.fail(message, quote(given.name), suggestion, quote(given.name))
            else:
                self.has_unknown_headers = True
        elif meaning.attribute:
            item = {"values": texts} if meaning.attribute.kind == MULTI_VALUE else {"value": text}
            self._attributes[_key(meaning.attribute)].append(item)
            if meaning.field:
                self._own.setdefault(meaning.field, text)
        elif meaning.owner == () or meaning.field == v.STAMP:
            self._own |= {meaning.field: text} if meaning.field else {}
            self.redundant.append(text)
        elif meaning.role and meaning.owner:
            kind, key = meaning.owner
            self._owners[_key(meaning.role)] += [{kind: {key: one}} for one in texts]
        elif meaning.role:
            self._owners[_key(meaning.role)] += texts if column is not None else self._constant_owners(texts)
        elif meaning.field == v.TAGS:
            self._tags += texts
        elif meaning.field:
            fields = self._own
            if meaning.relation:
                self._first_columns.setdefault(meaning.relation, column)
                fields = self._related.setdefault(v.fold(meaning.relation), (meaning.relation, {}))[1]
            if fields.setdefault(meaning.field, text) != text:
                message = "another column gives {} too; skip one with --ignore-column"
                self.fail(message, quote(meaning.field), column=column)

    def _assume(self, model: AssumingModel, column: TableColumn) -> None:
        """An unknown header is a relation type if it is worded as one, and else an attribute type."""
        relation, _, field = map(str.strip, column.name.rpartition(">"))
        role, _, target = map(str.strip, relation.removesuffix("]").partition("["))
        is_worded_as_relation = role and target and not {":", "[", "]"}.intersection(role + target)
        if is_worded_as_relation and v.fold(field) in ("name", "fullname"):
            entry = model.find_relation_type(f"{model[model.root_asset_type].name}:{role}::{target}").entry
            self._assumed_relations[f"{entry.id}:TARGET"] = [{"name": column.text}]
        else:
            entry = model.find(ATTRIBUTE_TYPES, column.name).entry
            self._attributes[_key(entry)].append({"value": column.text})

    def _constant_owners(self, names: list[str]) -> list[Raw]:
        try:
            return [self._vocabulary.owner(name) for name in names]
        except Fault as fault:
            self.fail("--set: {}", fault.message)
            return []

    def commands(self) -> Template:
        own = self._own
        name = own.get(v.FULL_NAME) or own.get(v.NAME)
        community = {"name": own.get(v.COMMUNITY)}
        action = {"syncAction": own.get(v.ACTION)}
        owners = {"responsibilities": self._owners}
        description = {"description": own.get(v.DESCRIPTION)}
        asset: Raw = {
            "displayName": own.get(v.DISPLAY_NAME) or (own.get(v.FULL_NAME) and own.get(v.NAME)),
            "type": {"name": own.get(v.ASSET_TYPE)},
            "status": {"name": own.get(v.STATUS)},
            "attributes": self._attributes,
            "relations": self._assumed_relations | self._relations(),
            "tags": self._tags,
        }
        if v.TABLE in own and v.COLUMN in own:
            if not _pruned(_domain(own)):
                raise UnknownHeaders
            return [*self._containers(), *self._dictionary(asset | owners | action)]
        if v.COLUMN in own:
            raise UnknownHeaders
        asset = self._subject("Asset", name, "domain", _domain(own)) | asset | owners | action
        if v.RESOURCE_TYPE not in own:
            if v.COMPLEX_TYPE in own or (not name and self._complex_type()):
                return [self._complex_relation() | action]
            if _pruned(self._keys()) or (name and (v.DOMAIN in own or v.DOMAIN_ID in own)):
                return [*self._containers(), asset]
            raise UnknownHeaders
        language = {"language": own.get(v.LANGUAGE)}
        domain_type = {"type": {"name": own.get(v.DOMAIN_TYPE)}}
        mapping: Raw = {
            "resourceType": "Mapping",
            "identifier": {"externalSystemId": own.get(v.SYSTEM), "externalEntityId": own.get(v.ENTITY)},
            "dgcId": own.get(v.MAPPED_ID),
            "externalEntityUrl": own.get(v.URL),
            "lastSyncDate": own.get(v.SYNC_DATE),
        }
        commands: Template = [
            self._subject("Community", name, "parent", community) | description | language | owners | action,
            self._subject("Domain", name, "community", community) | domain_type | description | owners | action,
            asset,
            self._complex_relation() | action,
            mapping | description | action,
        ]
        kinds = own[v.RESOURCE_TYPE]
        if not placeholders(kinds):
            chosen = [command for command in commands if v.fold(command["resourceType"]) == v.fold(kinds)]
            return [*self._containers(), asset] if asset in chosen else chosen
        return [
            *({**command, WHEN: {kinds: ["Asset", ""], **command[WHEN]}} for command in self._containers()),
            *(
                {WHEN: {kinds: ["Asset", ""] if command is asset else [command["resourceType"]]}, **command}
                for command in commands
                if _pruned(command.get("identifier")) or _pruned(command.get("complexRelationType"))
            ),
        ]

    def _dictionary(self, stated: Raw) -> Template:
        """The commands of a data dictionary, one for each level. A row describes its column, or else its table."""
        own, model = self._own, self._vocabulary.model
        levels = [level for level in v.LEVELS if level in own]
        commands: Template = []
        for depth, level in enumerate(levels):
            command: Raw = {
                "resourceType": "Asset",
                "identifier": {"name": ".".join(own[one] for one in levels[: depth + 1]), "domain": _domain(own)},
                "displayName": own[level],
                "type": {"name": model.spelled(ASSET_TYPES, "id", LEVEL_TYPES[level])[0].name},
                "relations": {},
            }
            if depth:
                command["relations"][_TO_CONTAINER[level, levels[depth - 1]]] = [commands[-1]["identifier"]]
            if level == v.TABLE and v.TABLE_DESCRIPTION in own:
                command["attributes"] = {v.DESCRIPTION: [{"value": own[v.TABLE_DESCRIPTION]}]}
            commands.append(command)
        *containers, table, column = commands
        stated = _pruned(stated) or {}
        if not placeholders(own[v.COLUMN]):
            return [*containers, table, _merged(column, stated)]
        of_table = {key: value for key, value in stated.items() if key != "type" or placeholders(value)}
        return [
            *containers,
            {WHEN: {own[v.COLUMN]: True}, **table},
            {WHEN: {own[v.COLUMN]: [""]}, **_merged(table, of_table)},
            {WHEN: {own[v.COLUMN]: True}, **_merged(column, stated)},
        ]

    def _keys(self) -> Raw:
        return _keys(self._own, self._own.get(v.SYSTEM))

    def _subject(self, kind: str, name: str | None, field: str, container: Raw) -> Raw:
        """The start of a command. If ids identify the resource, name and container are values that may change."""
        if _pruned(self._keys()):
            return {"resourceType": kind, "identifier": self._keys(), "name": name, field: container}
        if kind == "Community":
            return {"resourceType": kind, "identifier": {"name": name}, field: container}
        return {"resourceType": kind, "identifier": {"name": name, field: container}}

    def _containers(self) -> Template:
        """The commands that create an asset's domain and community, for rows that give the domain's type."""
        own = self._own
        if v.DOMAIN_TYPE not in own or v.DOMAIN not in own:
            return []
        when = {WHEN: {own[v.DOMAIN_TYPE]: True} if placeholders(own[v.DOMAIN_TYPE]) else {}}
        community = {**when, "resourceType": "Community", "identifier": {"name": own.get(v.COMMUNITY)}}
        domain = {**when, "resourceType": "Domain", "identifier": _domain(own), "type": {"name": own[v.DOMAIN_TYPE]}}
        return [community, domain] if v.COMMUNITY in own else [domain]

    def _relations(self) -> Raw:
        relations: defaultdict[str, list[Raw]] = defaultdict(list)
        for relation, fields in self._related.values():
            if sides := self._vocabulary.sides(relation, narrowest=False):
                # Where it can mean several relation types, each row's asset type decides.
                key = self._vocabulary.key(sides[0]) if len(sides) == 1 else relation
                relations[key].append(self._target(relation, fields))
        return relations

    def _complex_relation(self) -> Raw:
        legs: defaultdict[str, list[Raw]] = defaultdict(list)
        for relation, fields in self._related.values():
            if found := self._vocabulary.legs(relation):
                legs[found[0].id if len(found) == 1 else found[0].name].append(self._target(relation, fields))
        return {
            "resourceType": "Complex Relation",
            "identifier": self._keys(),
            "complexRelationType": {"name": self._own.get(v.COMPLEX_TYPE) or self._complex_type()},
            "relations": legs,
            "attributes": self._attributes,
        }

    def _complex_type(self) -> str | None:
        """The one complex relation type that has a leg for each relation column, if there is one."""
        types = [{leg.parent for leg in self._vocabulary.legs(relation)} for relation, _ in self._related.values()]
        found = set.intersection(*types) if len(types) > 1 and v.RESOURCE_TYPE not in self._own else set()
        return self._vocabulary.model[found.pop()].name if len(found) == 1 else None

    def _target(self, relation: str, fields: Fields) -> Raw:
        name = fields.get(v.FULL_NAME) or fields.get(v.NAME)
        keys = _keys(fields, fields.get(v.SYSTEM) or self._own.get(v.SYSTEM))
        if not name and not _pruned(keys):
            self.fail("{} is not enough to find an asset; add its Name, Id or external ids", listing(fields.values()))
        elif not _pruned(keys) and v.DOMAIN not in fields and self._may_have_lost_domain(fields):
            message = "add a column {}, where an empty cell means the row's own domain;"
            message += " or, to leave the relation as it is, delete all its columns"
            self.fail(message, quote(f"{relation} > {v.DOMAIN}"), column=self._first_columns[relation])
        self.redundant += [fields[field] for field in (v.NAME, v.ASSET_TYPE, v.DOMAIN_TYPE) if field in fields]
        return {"name": name, "domain": _domain(fields), **keys}

    def _may_have_lost_domain(self, fields: Fields) -> bool:
        """Whether a relation's Domain column seems deleted. Its names would find assets in the row's own domain."""
        is_export = v.STAMP in self._own or (v.RESOURCE_TYPE in self._own and v.ID in self._own)
        return is_export or (v.COMMUNITY in fields and v.DOMAIN_ID not in fields)


def _keys(fields: Fields, system: str | None) -> Raw:
    pair = {"externalSystemId": system, "externalEntityId": fields[v.ENTITY]} if v.ENTITY in fields else {}
    return {"id": fields.get(v.ID), **pair}


def _domain(fields: Fields) -> Raw:
    community = {"name": fields.get(v.COMMUNITY)} if v.DOMAIN in fields else None
    return {"name": fields.get(v.DOMAIN), "id": fields.get(v.DOMAIN_ID), "community": community}


def _key(entry: Entry) -> str:
    return entry.id if placeholders(entry.name) or entry.name.startswith("PUBLIC_ID:") else entry.name


def _merged(command: Raw, more: Raw) -> Raw:
    merged = command | more
    for key in {"attributes", "relations"} & command.keys() & more.keys():
        merged[key] = {name: command[key].get(name, []) + more[key].get(name, []) for name in command[key] | more[key]}
    return merged


def _pruned(node: Any) -> Any:
    """A part of a template without the values that no column gives; None if nothing is left."""
    if isinstance(node, dict):
        return {key: kept for key, child in node.items() if (kept := _pruned(child)) is not None} or None
    if isinstance(node, list):
        return [kept for child in node if (kept := _pruned(child)) is not None] or None
    return node
