import json
import re
import time
from datetime import timedelta
from pathlib import Path

import pytest

from importer.service.state.database import StateDatabase
from importer.service.state.keys import SCOPES, Keys
from tests.service.helpers import ABSENT, refused, succeeded
from tests.support import cli

OPEN = {"/health", "/rest/2.0/auth/sessions", "/rest/oauth/v2/token"}
FOR_ANY_KEY = {"/metrics", "/rest/2.0/auth/sessions/current", "/rest/2.0/users/current", "/rest/2.0/application/info"}
OF_THE_MODEL = re.compile(r"/rest/2.0/(\w+Types|statuses|roles|users|userGroups)\b")


@pytest.fixture
def keys(shared_server):
    return Keys(StateDatabase(shared_server.db))


@pytest.fixture
def anonymous(shared_server):
    with shared_server.client(auth=None) as client:
        yield client


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def scopes_for(method, path):
    if path in FOR_ANY_KEY:
        return set(SCOPES)
    if OF_THE_MODEL.match(path) and method != "get":
        return {"model:write"}
    if OF_THE_MODEL.match(path):
        return {"catalog:read", "catalog:write", "model:read", "model:write"}
    return {"catalog:read", "catalog:write"} if method in ("get", "head") else {"catalog:write"}


def test_every_route_wants_a_key_with_its_scope(api, keys, anonymous):
    secrets = {scope: keys.create(f"{api.name}-{scope.replace(':', '-')}", [scope]) for scope in SCOPES}
    revoked, expired = keys.create(api.name, SCOPES), keys.create(f"{api.name}-old", SCOPES, timedelta(0))
    keys.revoke(api.name)
    paths = anonymous.get(f"{api.server.url}/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths.keys() - OPEN for method in paths[path]]
    assert len(routes) > 70
    for method, path in routes:
        url = api.server.url + re.sub(r"\{\w+\}", ABSENT, path)

        def status(headers, method=method, url=url):
            return anonymous.request(method, url, headers=headers, content=b"{ not read").status_code

        assert [status(headers) for headers in ({}, bearer(revoked), bearer(expired))] == [401] * 3, (method, path)
        allowed = {scope for scope, secret in secrets.items() if status(bearer(secret)) not in (401, 403)}
        if path.startswith("/api/"):  # its own tests say which scopes
            assert allowed < set(SCOPES), (method, path)
        else:
            assert allowed == scopes_for(method, path), (method, path)


def log_in(client, name, secret, **options):
    return client.post("/auth/sessions", json={"username": name, "password": secret}, **options)


def test_basic_needs_the_keys_own_name(api, anonymous):
    assert anonymous.get("/users/current", auth=api.server.auth).json()["userName"] == "test"
    response = anonymous.get("/users/current", auth=("other", api.server.password))
    refused(response, 401)
    assert response.headers["WWW-Authenticate"].startswith("Basic")
    refused(log_in(anonymous, "other", api.server.password), 401)


def test_a_session_imports_with_its_cookie_alone_until_it_ends(api, anonymous):
    response = log_in(anonymous, *api.server.auth)
    assert {"httponly", "samesite=strict"} <= set(response.headers["set-cookie"].lower().split("; "))
    first = dict(anonymous.cookies)
    token = succeeded(log_in(anonymous, *api.server.auth))["csrfToken"]
    assert succeeded(anonymous.get("/auth/sessions/current?include=csrfToken")) == {"csrfToken": token}
    for meaningless in ("Basic Og==", "Bearer null", "Basic é".encode()):
        succeeded(anonymous.post("/import/json-job", files={"file": "[]"}, headers={"Authorization": meaningless}))
    second = dict(anonymous.cookies)
    assert anonymous.delete("/auth/sessions/current").status_code == 204
    for cookies in (first, second):
        anonymous.cookies = cookies
        refused(anonymous.get("/auth/sessions/current"), 401)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_what_a_browser_adds_by_itself_never_authorises_another_site(api, anonymous, headers):
    succeeded(log_in(anonymous, *api.server.auth))
    succeeded(anonymous.get("/assets", headers={"Origin": api.server.url}))
    refused(anonymous.get("/assets", headers=headers), 401)
    refused(anonymous.post("/import/json-job", files={"file": "[]"}, headers=headers, auth=api.server.auth), 401)
    refused(log_in(anonymous, *api.server.auth, headers=headers), 403)
    succeeded(anonymous.get("/assets", headers=headers | bearer(api.server.password)))


def test_tokens_and_sessions_end_with_their_key(api, keys, anonymous):
    secret, url = keys.create(api.name, ["catalog:read"]), f"{api.server.url}/rest/oauth/v2/token"
    grant = {"grant_type": "client_credentials"}
    tokens = [
        succeeded(anonymous.post(url, data=grant | {"client_id": api.name, "client_secret": secret})),
        succeeded(anonymous.post(url, data=grant, auth=(api.name, secret))),
    ]
    assert anonymous.post(url, data=grant, auth=(api.name, "wrong")).json()["error"] == "invalid_client"
    assert anonymous.post(url, auth=(api.name, secret)).json()["error"] == "unsupported_grant_type"
    shown = [bearer(token["access_token"]) for token in tokens]
    shown.append({"Cookie": log_in(anonymous, api.name, secret).headers["set-cookie"].partition(";")[0]})
    anonymous.cookies.clear()
    for headers in shown:
        succeeded(anonymous.get("/assets", headers=headers))
        refused(anonymous.delete(f"/assets/{ABSENT}", headers=headers), 403)
    keys.revoke(api.name)
    for headers in shown:
        refused(anonymous.get("/assets", headers=headers), 401)


def test_keys_on_the_command_line(tmp_path):
    def keys(*arguments):
        return cli("--db", tmp_path / "catalog.db", "keys", *arguments)

    secret = keys("create", "etl", "--scope", "catalog:write", "--expires", "2d").stdout
    assert re.fullmatch(r"\w{60,}\n", secret)
    assert not any(secret.strip().encode() in path.read_bytes() for path in tmp_path.iterdir())
    assert Path(tmp_path, "catalog.db-service").stat().st_mode & 0o077 == 0
    found = Keys(StateDatabase(tmp_path / "catalog.db")).check(secret.strip(), "etl")
    assert found.expires / 1000 == pytest.approx(time.time() + 2 * 86400, abs=600)
    assert "already" in keys("create", "etl", "--scope", "catalog:read").stderr
    assert keys("create", "other", "--scope", "catalog").returncode == 2
    assert keys("revoke", "etl").returncode == 0
    [listed] = json.loads(keys("list", "--json").stdout)
    assert (listed["name"], listed["scopes"], listed["state"]) == ("etl", ["catalog:write"], "revoked")
