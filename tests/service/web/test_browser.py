"""The pages in Chromium. The main path is taken on both databases."""

import json
import re

import pytest
from playwright.sync_api import expect

from importer.service.testing import running_server
from tests.feeds.support import Folder, table
from tests.service.helpers import until
from tests.support import pair, remove

SCRIPT = "<script>alert(1)</script>\"'><img src=x onerror=alert(2)>"
PATIENCE_MS = 60_000

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def site(request):
    if getattr(request, "param", "sqlite") == "sqlite":
        with running_server(None, "--max-upload", "4") as server:
            yield server
        return
    postgres = request.getfixturevalue("postgres_server")
    name = postgres.create()
    with running_server(postgres.url(name), "--max-upload", "4") as server:
        yield server
    postgres.drop(name)


@pytest.fixture
def page(browser, site):
    """Signed in by keyboard. It fails on a dialog, a script's error, a breach of the policy or an outside request."""
    with browser.new_context(base_url=site.url) as context:
        page, faults = context.new_page(), []
        page.faults = faults
        page.set_default_timeout(PATIENCE_MS)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        page.goto("/import")
        expect(page.get_by_label("Key name")).to_be_focused()
        page.keyboard.type(site.username)
        page.keyboard.press("Tab")
        page.keyboard.insert_text(site.password)
        page.keyboard.press("Enter")
        page.wait_for_url("/import")
        yield page
        assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def tab_to(page, name):
    """And press it."""
    target = page.get_by_role("button", name=name, exact=True)
    target.wait_for()
    for _ in range(30):
        page.keyboard.press("Tab")
        if target.evaluate("button => button === document.activeElement"):
            return page.keyboard.press("Enter")
    pytest.fail(f"Tab does not reach {name}")


def as_file(commands, name="a.json"):
    return {"name": name, "mimeType": "application/json", "buffer": json.dumps(commands).encode()}


def is_sound(page):
    """No markup of the user's has come alive, and nothing is wider than the screen."""
    page.wait_for_load_state()
    assert page.locator("main script, main img").count() == 0, page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
    return True


@pytest.mark.parametrize("site", ["postgresql", "sqlite"], indirect=True)
def test_upload_preview_apply_and_undo_on_a_phone(page, visitor):
    name, description = SCRIPT + "w" * 80, f"<p>Very <b>bold</b></p>{SCRIPT}"
    fields = {"attributes": {"Description": [description], "Technical Data Type": [SCRIPT]}, "tags": ["<script>"]}
    mapping = {
        "resourceType": "Mapping",
        "identifier": pair(SCRIPT, "<script>"),
        "externalEntityUrl": "javascript:alert(3)",
    }
    asset = visitor.asset(name, **fields)
    commands = [
        visitor.base[0] | {"description": description},
        visitor.base[1],
        asset,
        mapping | {"asset": asset["identifier"]},
    ]
    page.set_viewport_size({"width": 340, "height": 700})
    for fold in page.locator("summary").all():
        fold.click()
    page.set_input_files("[name=file]", as_file(commands, "<script>.json"))
    page.get_by_role("radio", name=re.compile("^Sync")).check()
    page.get_by_label("Name of the sync").fill("<script>alert(4)</script>")
    assert is_sound(page)
    tab_to(page, "Preview")

    change = page.locator(".change.added", has_text="Technical Data Type")
    change.locator("summary").press("Enter")
    expect(change.locator("summary")).to_contain_text(name)
    expect(change.get_by_text(description)).to_be_visible()
    assert is_sound(page)
    assert visitor.assets() == []
    press(page, "Apply")
    expect(page.get_by_role("heading", name="4 changes made")).to_be_visible()
    assert visitor.assets() == [name]
    job = page.url

    page.goto("/catalog")
    page.get_by_role("searchbox").fill("<script>")
    press(page, "Search")
    page.get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    expect(page.locator(".rich b")).to_have_text("bold")
    assert page.locator("a[href^=javascript]").count() == 0
    asset_page = page.url
    community = page.get_by_role("link", name=visitor.name).get_attribute("href")
    for address in (asset_page, f"{asset_page}/history", community, "/catalog?q=script", "/syncs", "/jobs", job):
        page.goto(address)
        assert is_sound(page)

    tab_to(page, "Undo…")
    expect(page.locator(".change.removed")).to_have_count(4)
    assert visitor.assets() == [name]
    tab_to(page, "Apply the undo")
    expect(page.get_by_role("heading", name="4 changes made")).to_be_visible()
    assert visitor.assets() == []
    page.goto(asset_page)
    expect(page.get_by_text("Deleted", exact=True)).to_be_visible()
    assert is_sound(page)
    press(page, "Sign out")
    page.wait_for_url("/sign-in")


def test_a_dropped_file_is_followed_live_and_jobs_are_canceled(page, site, visitor):
    drop = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.querySelector("h1").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(drop, ["large.json", " " * 5 * 2**20])
    assert page.locator("[name=file]").evaluate("input => input.validationMessage") == "An upload is at most 4 MB."
    page.evaluate(drop, ["dropped.json", json.dumps(visitor.commands("a"))])
    expect(page.locator(".drop")).to_contain_text("dropped.json")

    def submit(name):
        return visitor.post("/import", {"file": (name, json.dumps(visitor.commands(name)))})

    def cancel(job):
        return visitor.press(visitor.follow(job, "Cancel…"), "Yes, cancel it")

    with site.catalog.database.write():  # as a long job from the command line would
        running, waiting = submit("running"), submit("waiting")
        until(lambda: "waiting for another job" in visitor.open(running.address).text)
        press(page, "Preview")
        expect(page.get_by_role("heading", name="Waiting for 2 earlier jobs")).to_be_visible()
        assert visitor.open("/jobs").html.count(">Cancel…<") == 3
        page.get_by_role("link", name="Cancel…").focus()
        assert "It was canceled" in cancel(waiting).text
        expect(page.get_by_role("heading", name="Waiting for 1 earlier job")).to_be_visible()
        expect(page.get_by_role("link", name="Cancel…")).to_be_focused()
        assert "It was canceled" in cancel(running).text
        expect(page.get_by_text("waiting for another job")).to_be_visible()
    expect(page.get_by_role("heading", name="This would make 3 changes")).to_be_visible()
    assert visitor.open("/jobs?show=submitted").text.count("Canceled") >= 2


@pytest.mark.parametrize("width", [1280, 340])
def test_a_second_click_on_apply_cannot_cancel(page, site, visitor, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(visitor.drop(visitor.commands("a")).address)
    apply = page.get_by_role("button", name="Apply").bounding_box()
    with site.catalog.database.write():
        press(page, "Apply")
        expect(page.get_by_role("heading", name="Applying the changes")).to_be_visible()
        cancel = page.get_by_role("link", name="Cancel…")
        box = cancel.bounding_box()
        assert box["y"] + box["height"] < apply["y"]
        cancel.click()
        press(page, "Yes, cancel it")
        expect(page.get_by_role("heading", name="It was canceled")).to_be_visible()
    press(page, "Run again")
    press(page, "Apply")
    expect(page.get_by_role("heading", name="3 changes made")).to_be_visible()


def test_the_corrected_file_outlasts_a_form_error_and_an_expired_session(page, site, visitor):
    page.set_input_files("[name=file]", as_file(visitor.commands("first")))
    press(page, "Preview")
    page.get_by_role("link", name="Change file or options").click()
    page.set_input_files("[name=file]", as_file(visitor.commands("corrected")))
    page.get_by_role("radio", name=re.compile("^Sync")).check()
    with page.expect_console_message():  # Chromium's own, about the status 400
        press(page, "Preview")
    page.faults.clear()
    expect(page.get_by_role("alert")).to_contain_text("A sync needs a name")
    page.get_by_label("Name of the sync").fill(visitor.name)
    press(page, "Preview")
    page.get_by_role("button", name="Apply").wait_for()
    visitor.expire_session(page.context.cookies()[0]["value"])
    press(page, "Apply")
    page.get_by_label("Key name").fill(site.username)
    page.get_by_label("Secret").fill(site.password)
    press(page, "Sign in")
    press(page, "Apply")
    expect(page.get_by_role("heading", name="3 changes made")).to_be_visible()
    assert visitor.assets() == ["corrected"]


def test_delete_acts_on_the_system_in_the_box(page, site, visitor):
    home = {"name": "D", "community": {"name": visitor.name}}
    pairs = [pair("c", "CRM"), pair("e1", "ERP"), pair("e2", "ERP")]
    assets = [visitor.asset("") | {"identifier": one, "name": str(n), "domain": home} for n, one in enumerate(pairs)]
    site.catalog.run([*visitor.base, *assets], list(map(remove, assets)))
    page.goto("/orphans?system=none")
    expect(page.locator("button[formaction='/orphans/prune']")).to_be_hidden()
    page.get_by_label("System").select_option("ERP")
    expect(page.get_by_role("button", name="Delete 2 orphans…")).to_be_visible()
    page.goto("/orphans")
    page.get_by_label("System").select_option("CRM")
    press(page, "Show")
    page.wait_for_url("/orphans?system=CRM")
    page.get_by_label("System").select_option("ERP")
    press(page, "Delete 2 orphans…")
    expect(page.locator(".change.removed bdi")).to_have_text(["ERP e1", "ERP e2"])


def test_the_feeds_list_shows_the_schedule_on_a_phone(page, site, visitor, tmp_path):
    folder = Folder(tmp_path)
    folder.records([table(1)])
    for name in ("due", "resting"):
        site.catalog.feeds.add(folder.feed(name=name, cron="0 2 29 2 *"))
    site.catalog.feeds.pause("resting")
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto("/feeds")
    expect(page.get_by_role("listitem").filter(has_text="due").locator("time")).to_be_visible()
    expect(page.get_by_text("Paused")).to_be_visible()
    assert is_sound(page)


def test_a_renamed_asset_is_kept_as_last_time_and_merged_on_a_phone(page, site, visitor):
    site.catalog.sync(visitor.name, visitor.commands(SCRIPT), on_missing="status:Candidate")
    site.catalog.run([visitor.asset(SCRIPT, tags=["mine"])])
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto("/import")
    page.locator("[name=file]").set_input_files(as_file(visitor.commands("renamed")))
    page.locator("[value=sync]").check()
    last_time = page.get_by_label("When a resource is missing").locator("option").first
    expect(last_time).to_contain_text("at first: Remove it")
    page.get_by_label("Name of the sync").fill(visitor.name)
    expect(last_time).to_have_text("As last time: Mark it Candidate")
    press(page, "Preview")
    press(page, "Apply")
    for link, heading in (("What this sync keeps", visitor.name), ("Merge…", "The likely one")):
        page.get_by_role("link", name=link).click()
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        assert is_sound(page)
    page.get_by_role("button", name="Merge into this…").first.click()
    press(page, "Apply")
    expect(page.get_by_role("heading", name="2 changes made")).to_be_visible()
    assert (visitor.assets(), is_sound(page)) == (["renamed"], True)
