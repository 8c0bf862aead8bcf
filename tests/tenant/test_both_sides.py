"""Local jobs, a steward's edits on the tenant, pulls and pushes, in a random order.

Each side's edits are noted as the facts that they add and remove, read from exports. A pull or push may lose one only
where it reports a conflict about that resource.
"""

import json
import random
from itertools import count

import httpx
import pytest

from tests.properties.world import seeds
from tests.support import PART_OF, asset, community, domain, external, ok, pair
from tests.tenant.proxy import NO_ANSWER
from tests.tenant.support import ADMIN, EVERYONE, FROM, TO, contents, flow, messages, part_of, text, waiting

START = [
    community("C"),
    domain("D"),
    domain("E"),
    *(external(f"n{n}", tags=["x"], **text("first")) for n in range(3)),
    *(asset(f"n{n}", "Column", **part_of("n0")) for n in range(3, 6)),
    flow("f", ["n0", "n1"], ["n2"]),
]


def facts_of(catalog):
    """(id, field, value)"""
    found = set()
    for command in contents(catalog):
        subject = command["identifier"].get("id") or command["identifier"]["externalEntityId"]
        for field, value in command.items():
            if field in ("attributes", "relations", "responsibilities"):
                found |= {(subject, key, json.dumps(one)) for key, some in value.items() for one in some}
            elif field not in ("identifier", "displayName") and value != {"name": "Candidate"}:
                found |= {(subject, field, json.dumps(one)) for one in (value if field == "tags" else [value])}
    # The tenant takes no mapping without a resource.
    mapped = {subject for subject, field, _ in found if field in ("asset", "complexRelation")}
    return {fact for fact in found if len(fact[0]) == 36 or fact[0] in mapped}


class Side:
    def __init__(self, catalog):
        self.catalog, self.facts = catalog, facts_of(catalog)
        self.added, self.removed, self.jobs = set(), set(), []

    def note_edit(self):
        before, self.facts = self.facts, facts_of(self.catalog)
        added, removed = self.facts - before, before - self.facts
        self.added, self.removed = (
            (self.added | added) - removed - (added & self.removed),
            (self.removed | removed) - added - (removed & self.added),
        )

    def lost_in(self, facts):
        return (self.added - facts) | (self.removed & facts)

    def settle(self, agreed):
        """What both sides now have, or both lack, is no longer this side's edit."""
        self.added = {fact for fact in self.added if fact in self.facts and fact not in agreed}
        self.removed = {fact for fact in self.removed if fact not in self.facts and fact in agreed}


class Story:
    def __init__(self, tenant, catalog, seed):
        self.tenant, self.random, self.numbers = tenant, random.Random(seed), count(10)
        self.ours, self.theirs = Side(catalog), Side(tenant.catalog)
        self.names = {}

    def edit(self, side):
        pick, catalog, new = self.random.choice, side.catalog, f"n{next(self.numbers)}"
        found = {"Table": [], "Column": [], "Domain": [], "Complex Relation": [], "Community": []}
        for one in contents(catalog):
            id = one["identifier"].get("id")
            if id and not id.startswith("0000") and id[14] != "5":
                found[one["type"]["name"] if one["resourceType"] == "Asset" else one["resourceType"]].append({"id": id})
                self.names.setdefault(id, set()).add(one.get("name", "Flow"))

        def any_of(*kinds):
            return pick(
                [one for kind in kinds for one in found[kind]] or [{"id": "00000000-0000-4000-8000-000000000000"}]
            )

        def about(kind, identifier, **fields):
            return catalog.run([{"resourceType": kind, "identifier": identifier, **fields}])

        def swap():
            one, other = (catalog.show(**any_of("Table", "Column")) if found["Table"] else None for _ in range(2))
            pairs = [(one, other), (other, one)] if one else []
            return catalog.run(
                {"resourceType": "Asset", "identifier": {"id": a["id"]}, "name": b["identifier"]["name"]}
                for a, b in pairs
            )

        some, home = any_of("Table", "Column"), any_of("Domain")
        edits = [
            lambda: about("Asset", some, **text(new, of=pick(["Description", "Note"]))),
            lambda: about("Asset", some, **text(*pick([[], [new, "first"]]))),
            lambda: about("Asset", some, tags=self.random.sample(["x", "y", "z"], 2)),
            lambda: about("Asset", some, responsibilities={"Owner": pick([[], [ADMIN], [EVERYONE]])}),
            lambda: about("Asset", some, **pick([{"name": new}, {"domain": home}, {"status": {"name": "Accepted"}}])),
            lambda: about("Asset", any_of("Column"), relations={f"{PART_OF}:TARGET": pick([[], [any_of("Table")]])}),
            lambda: about("Asset", pair(new), name=new, domain=home, type={"name": pick(["Table", "Column"])}),
            lambda: about("Domain", {"name": new, "community": any_of("Community")}, type={"name": "Glossary"}),
            lambda: about("Community", {"name": new}, parent=any_of("Community")),
            lambda: about("Domain", home, **pick([{"description": new}, {"community": any_of("Community")}])),
            lambda: about(
                "Complex Relation", any_of("Complex Relation"), **pick([text(new), {"relations": {FROM: [some]}}])
            ),
            lambda: about(
                "Complex Relation",
                pair(new),
                complexRelationType={"name": "Flow"},
                relations={FROM: [some], TO: [any_of("Table")]},
            ),
            lambda: about(
                "Mapping",
                pair(f"n{pick(range(3))}"),
                **pick([{"description": new}, {"asset": some}, {"syncAction": "REMOVE"}]),
            ),
            lambda: catalog.delete(**pick([some, some, home, any_of("Complex Relation")]), recursive=True),
            lambda: catalog.undo(pick(side.jobs[-3:])) if side.jobs else swap(),
            swap,
        ]
        if (report := pick(edits)()).ok:
            side.jobs.append(report.job)
        side.note_edit()

    def contest(self):
        """Each side gives one asset another description. By chance alone that is too rare for a few seeds."""
        shared = sorted({id for id, field, _ in self.ours.facts & self.theirs.facts if field == "domain"})
        for id in self.random.sample(shared, min(len(shared), 1)):
            for side in (self.ours, self.theirs):
                command = {"resourceType": "Asset", "identifier": {"id": id}, **text(f"n{next(self.numbers)}")}
                side.jobs.append(ok(side.catalog.run([command])).job)
                self.names.setdefault(id, set()).add(side.catalog.show(id=id)["identifier"]["name"])
                side.note_edit()

    def unexplained(self, lost, report):
        """Those that are about no resource that a conflict names."""
        said = " ".join(problem.message for problem in report.problems if problem.code == "replaced")
        named = {id for id, names in self.names.items() if any(name in said for name in names)}
        everything = self.ours.facts | self.theirs.facts | self.ours.removed | self.theirs.removed
        while more := {id for id, _, value in everything if id not in named and any(one in value for one in named)}:
            named |= more
        return {fact for fact in lost if fact[0] not in named and fact[0] not in said}

    def pull(self):
        ours, theirs = self.ours, self.theirs
        report = ours.catalog.pull(force=True)
        if not report.ok:
            assert (report.result, facts_of(ours.catalog)) == ("refused", ours.facts), messages(report)
            report = ours.catalog.pull(force=True, prefer=self.random.choice(["tenant", "local"]))
        if not report.ok:  # one name for two resources is for a person to settle
            assert "in one place" in messages(report)
            return False
        after = facts_of(ours.catalog)
        lost = ours.lost_in(after) | theirs.lost_in(after)
        assert self.unexplained(lost, report) == set(), messages(report)
        ours.facts, ours.added, ours.removed = after, after - theirs.facts, theirs.facts - after
        theirs.added, theirs.removed = set(), set()
        return True

    def push(self, *, delete, may_fail=False):
        ours, theirs, proxy = self.ours, self.theirs, self.tenant.proxy
        if may_fail:
            faults = [self.random.choice([NO_ANSWER, httpx.Response(503)]), *[None] * self.random.randrange(4)]
            proxy.interfere = lambda request: faults.pop() if faults and request.method != "GET" else None
        report = ours.catalog.push(delete=delete, force=True)
        proxy.interfere = lambda request: None
        before, theirs.facts = theirs.facts, facts_of(theirs.catalog)
        assert facts_of(ours.catalog) == ours.facts
        assert report.ok or (report.result == "refused" and before == theirs.facts) or (may_fail and not faults), (
            messages(report)
        )
        shared = (ours.added & theirs.added) | (ours.removed & theirs.removed)
        assert theirs.lost_in(theirs.facts) - shared == set()
        if report.ok and delete:
            assert ours.lost_in(theirs.facts) == set()
        if report.result != "refused":
            ours.settle(theirs.facts)
            theirs.added, theirs.removed = theirs.added - shared, theirs.removed - shared
        return report


@pytest.mark.parametrize("seed", seeds(2))
def test_both_sides_come_to_agree_and_no_edit_is_lost_without_a_conflict(tenant, lite, seed):
    story = Story(tenant, tenant.cloned(lite, START), seed)
    for _ in range(4):
        for _ in range(story.random.randrange(2, 9)):
            story.edit(story.random.choice([story.ours, story.theirs]))
        if story.random.random() < 0.6:
            story.push(delete=story.random.random() < 0.5, may_fail=story.random.random() < 0.4)
        else:
            story.pull()
    if story.pull():
        story.contest()
        story.push(delete=False)
    if story.pull():
        ok(story.push(delete=True))
        assert story.ours.facts == story.theirs.facts
        assert waiting(lite) == {}
