"""The search with its filters, and the Changes page."""

import pytest

from importer.snapshot import search
from tests.service.web.test_browsing import listed
from tests.support import BASE, asset, ok


@pytest.mark.parametrize("new_url", ["sqlite"], indirect=True)
def test_searching_and_what_has_changed(catalog, reader, monkeypatch):
    monkeypatch.setattr(search, "MOST_COUNTED", 60)
    names = [f"zürich {number:03}" for number in range(110)]
    documented = asset("a", "Column", attributes={"Description": ["<b>Zurich</b> &lt;i&gt;"]})
    ok(catalog.run([*BASE, documented, *(asset(name, "Column") for name in names)]))
    page = reader.open("/catalog?q=zurich")
    assert all(words in page.text for words in ("Assets 60+", "of at least 60"))
    pages = list(reader.walk(page))
    assert [name for part in pages for name in listed(part)] == [*names, "a"]
    assert all(words in pages[-1].text for words in ("Zurich <i>", "of 111"))
    undocumented = reader.open("/catalog?type=Column&missing=Description&domain=D&page=2")
    assert "Assets 110" in undocumented.text
    assert [one["name"] for one in reader.http.get(undocumented.links["JSON"]).json()] == names
    assert reader.http.get(undocumented.links["CSV"]).text.count("zürich") == 2 * len(names)
    for address in ("/catalog?domain=Dd", "/changes?domain=Dd", "/catalog?domain=Dd&format=csv"):
        wrong = reader.open(address)
        assert (wrong.status, 'did you mean "D"?' in wrong.text) == (404, True)

    ok(catalog.run([asset("a", "Column", tags=["x"])]))
    page = reader.follow(page, "Changes")
    assert [len(part.changes) for part in reader.walk(page)] == [50, 50, 14]
    by_domain = reader.follow(page, "By domain")
    assert reader.follow(by_domain, "D").changes[0] == ("updated", "a")
    assert reader.http.get(by_domain.links["JSON"]).json()["groups"][0]["added"] == 112
    catalog.prune_history(keep=1)
    assert "lack the changes of 1 job" in reader.open("/changes").text
    assert reader.open("/changes?since=soon").status == 400
