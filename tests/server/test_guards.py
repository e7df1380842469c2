import pytest

from mgc_jax.errors import UserError
from mgc_jax.server import api
from mgc_jax.server.listener import create_access_policy

KEY = "correct-horse-battery"
BODY = {"texts": ["Hello."]}


def test_foreign_hosts_and_origins_are_refused(create_client):
    client = create_client(allowed_hosts=["essays.example"])
    cases = [
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "Essays.example", "Origin": "https://essays.example"}, 200),
        ({"Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "localhost:80@other.example"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Host": ""}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "no-cors"}, 403),
    ]
    for headers, expected in cases:
        assert client.post("/v1/detect", json=BODY, headers=headers).status_code == expected, (
            headers
        )
        assert client.get("/", headers=headers).status_code == expected, headers


def test_another_site_can_link_but_not_post(client):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    assert client.get("/", headers=headers).status_code == 200
    response = client.post("/checks/example", headers=headers)
    assert (response.status_code, "set-cookie" in response.headers) == (403, False)


def test_every_response_has_a_strict_policy_and_is_not_cached(client):
    for path in ("/", "/docs", "/healthz", "/static/app.css", "/missing"):
        headers = client.get(path).headers
        policy = headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
        assert (headers["Cache-Control"], headers["X-Content-Type-Options"]) == (
            *("no-store", "nosniff"),
        )
    assert "HttpOnly" in client.get("/").headers["Set-Cookie"]


def test_a_key_is_required_as_a_bearer_token_or_by_signing_in(create_client):
    client = create_client(key=KEY)
    for authorization, expected in [("", 401), ("Bearer wrong", 401), (f"Bearer {KEY}", 200)]:
        response = client.post("/v1/detect", json=BODY, headers={"Authorization": authorization})
        assert response.status_code == expected
    paths = ["/healthz", "/", "/openapi.json", "/calibrations"]
    assert [client.get(path).status_code for path in paths] == [200, 401, 401, 401]
    assert client.get("/", headers={"Accept": "text/html"}).url.path == "/login"
    assert "That key is wrong" in client.post("/login", data={"key": "é"}).text
    assert client.get("/").status_code == 401

    client.post("/login", data={"key": KEY})
    assert client.get("/").status_code == 200
    assert KEY not in client.cookies.values()
    del client.cookies["mgc_visitor"]
    assert client.get("/").status_code == 401


@pytest.mark.parametrize(
    ("host", "allowed_hosts", "key"),
    [
        ("0.0.0.0", [], ""),
        ("", [], ""),
        ("::1", ["essays.example"], ""),
        ("localhost", [], "short"),
    ],
)
def test_a_policy_beyond_loopback_needs_a_long_key(monkeypatch, host, allowed_hosts, key):
    monkeypatch.setenv("MGC_API_KEY", key)
    with pytest.raises(UserError, match="MGC_API_KEY"):
        create_access_policy(host, allowed_hosts)
    monkeypatch.setenv("MGC_API_KEY", KEY)
    assert create_access_policy(host, allowed_hosts).is_key(KEY)


def test_an_unexpected_exception_is_reported_without_its_message(client, monkeypatch, capsys):
    def raise_with_text(documents, limits):
        raise KeyError(next(documents).text)

    monkeypatch.setattr(api, "limit_text_size", raise_with_text)
    response = client.post("/v1/detect", json=BODY)
    printed = capsys.readouterr().err
    assert (response.status_code, "KeyError" in printed) == (500, True)
    assert "Hello" not in printed + response.text
