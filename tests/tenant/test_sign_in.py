import json

import httpx
import pytest

from importer import UsageError
from importer.tenant.remote import api
from tests.support import BASE, asset, cli, codes, ok, write
from tests.tenant.proxy import Proxy
from tests.tenant.support import messages, text


def sign_in(monkeypatch, **variables):
    for name in ("USER", "PASSWORD"):
        monkeypatch.delenv(f"COLLIBRA_{name}", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(f"COLLIBRA_{name}", value)


def test_a_token_signs_in_and_is_not_stored(tenant, lite, monkeypatch, tmp_path):
    sign_in(monkeypatch, TOKEN=tenant.server.password)
    ok(lite.pull(f"{tenant.url}/rest/2.0/", model_only=True))
    assert lite.status()["tenant"] == tenant.url
    assert not [path for path in tmp_path.iterdir() if tenant.server.password.encode() in path.read_bytes()]


def test_an_oauth_token_is_renewed(tenant, lite, monkeypatch):
    sign_in(monkeypatch, CLIENT_ID=tenant.server.username, CLIENT_SECRET=tenant.server.password)
    expiries = [httpx.Response(401)]
    tenant.proxy.interfere = lambda request: expiries.pop() if expiries and request.what == "GET /roles" else None
    ok(lite.pull(tenant.url, model_only=True))
    assert [request.path for request in tenant.proxy.writes] == ["/rest/oauth/v2/token"] * 2


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({}, "set COLLIBRA_USER"),
        ({"USER": "u"}, '"COLLIBRA_PASSWORD" is not set'),
        ({"USER": "u", "TOKEN": "t"}, "only one"),
    ],
)
def test_the_variables_give_exactly_one_way(tenant, lite, monkeypatch, variables, message):
    sign_in(monkeypatch, **variables)
    with pytest.raises(UsageError, match=message):
        lite.pull(tenant.url)


@pytest.mark.parametrize(
    "address", ["http://acme.invalid", "https://u:hunter2@acme.invalid", "https://acme.invalid?p=hunter2", "hunter2"]
)
def test_an_unsafe_address_is_refused(address):
    with pytest.raises(UsageError) as caught:
        api.tenant_url(address)
    assert "hunter2" not in str(caught.value)


def test_a_secret_goes_to_no_other_origin_and_is_never_shown(tenant, lite, monkeypatch):
    other = Proxy(tenant.server.url)
    for name in ("HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, other.url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    answers = {
        "leads away from its origin": httpx.Response(307, headers={"Location": other.url}),
        "it says: not ***": httpx.Response(401, json={"userMessage": f"not {tenant.server.password}"}),
        "is it a login page?": httpx.Response(200, content="<html>"),
    }
    for message, answer in answers.items():
        tenant.proxy.interfere = lambda request, answer=answer: answer
        report = lite.pull(tenant.url)
        assert (codes(report), message in messages(report)) == (["unreachable"], True)
    other.close()
    assert other.requests == []


def test_the_command_line(tenant, tmp_path):
    def run(*arguments):
        result = cli("--db", tmp_path / "c.db", *arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    tenant.run(*BASE, asset("a"))
    assert "Done" in run("pull", tenant.url, "--community", "C")
    run("run", write(tmp_path / "a.json", [asset("a", **text("new"))]))
    status = run("status")
    assert "Communities: C\n" in status and 'attributes.Description: null -> ["new"]' in status
    plan = json.loads(run("push", "--dry-run", "--json"))["plan"]
    assert "Done" in run("push", "--expect", plan)
    assert "Nothing waits" in run("status")
    tenant.proxy.interfere = lambda request: httpx.Response(401)
    assert cli("--db", tmp_path / "c.db", "pull").returncode == 4
