import httpx
from fastapi import Response

from importer.service.app import create_app
from importer.service.service import Service
from importer.service.web import pages, visits
from tests.service.web.visitor import Reader, in_a_thread
from tests.test_docs import blocks

TEMPLATE = '{% extends "base.html" %}{% block title %}Things{% endblock %}{% block content %}No things.{% endblock %}'


def test_the_manuals_example_adds_a_page_to_the_navigation(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "SECTIONS", [*pages.SECTIONS])
    monkeypatch.setattr(pages.templates.loader, "searchpath", [*pages.templates.loader.searchpath])
    (tmp_path / "things.html").write_text(TEMPLATE)
    scope = {"pages": pages, "visits": visits, "Response": Response, "template_folder": tmp_path}
    exec(blocks("web.md", "python")[0], scope)
    service = Service(tmp_path / "catalog.db")
    app = create_app(service)
    app.include_router(scope["router"])
    with in_a_thread(app) as address, httpx.Client(base_url=address, follow_redirects=True, trust_env=False) as http:
        reader = Reader(http)
        assert reader.open("/things").address.startswith("/sign-in")
        home = reader.sign_in("reader", service.keys.create("reader", ["catalog:read", "feeds:read"]))
        assert "No things." in reader.follow(home, "Things").text
        assert reader.follow(home, "Feeds").address == "/feeds"
    service.disconnect()
