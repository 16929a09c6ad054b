"""Each rule of the guard, against a studio of the test's own."""

import asyncio
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from starlette.responses import Response

from nidor.studio.guard import MAX_UPLOAD_BYTES, Guard
from tests.support.studio import served

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
UPLOAD = "/dropped?name=empty.csv"


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with served(tmp_path_factory.mktemp("guard") / "project") as running:
        yield running
        running.process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
        running.process.wait()
    assert sorted(path.name for path in running.folder.parent.iterdir()) == [
        "project",
        "project.log",
    ]
    assert not (running.folder / ".studio/temporary").exists()


def ask(studio, path, headers=(), method="GET"):
    with closing(HTTPConnection(urlsplit(studio.url).netloc, timeout=60)) as connection:
        connection.request(method, path, headers={k: v for k, v in dict(headers).items() if v})
        response = connection.getresponse()
        response.text = response.read().decode(errors="replace")
        return response


@pytest.fixture(scope="module")
def own(studio):
    """The headers of the user's own browser."""
    welcome = ask(studio, studio.url.removeprefix(studio.origin))
    return {"Cookie": welcome.headers["Set-Cookie"].partition(";")[0], "Origin": studio.origin}


@pytest.fixture(scope="module")
def doors(studio, own):
    """One request of each kind, with the status that it gets if the guard lets it in."""
    script = re.search(r'src="([^"]*socket\.io[^"]*)"', ask(studio, "/unit", own).text)[1]
    return [
        ("GET", "/", {}, 307),
        ("GET", "/style.css", {}, 200),
        ("GET", script, {}, 200),
        ("GET", SOCKET, UPGRADE, 101),
        ("GET", SOCKET.replace("websocket", "polling"), {}, 200),
        ("PUT", UPLOAD, {}, 200),
    ]


def test_the_key_becomes_a_cookie_of_this_port_that_scripts_cannot_read(studio):
    address = re.fullmatch(r"http://127\.0\.0\.1:(\d+)(/\?key=([\w-]{32}))", studio.url)
    welcome = ask(studio, address[2])
    cookie = welcome.headers["Set-Cookie"]
    assert (welcome.status, welcome.headers["Location"]) == (303, "/")
    assert cookie.startswith(f"nidor-{address[1]}=")
    assert "HttpOnly" in cookie
    assert address[3] not in cookie


@pytest.mark.parametrize("query", ["", "?key=", "?key=wrong", "?key=%C3%A9%FF"])
def test_no_other_key_opens_it(studio, query):
    refusal = ask(studio, f"/{query}")
    assert refusal.status == 403
    assert "Set-Cookie" not in refusal.headers


def test_the_users_browser_gets_in(studio, own, doors):
    for method, path, headers, status in doors:
        assert ask(studio, path, own | headers, method).status == status, path


@pytest.mark.parametrize(
    "change",
    [
        {"Cookie": None},
        {"Cookie": "nidor-{port}=wrong"},
        {"Host": "other.invalid:{port}"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"},
    ],
    ids=str,
)
def test_nobody_else_does(studio, own, doors, change):
    change = {k: v and v.format(port=urlsplit(studio.url).port) for k, v in change.items()}
    for method, path, headers, _ in doors:
        assert ask(studio, path, own | headers | change, method).status == 403, path


def test_a_socket_or_an_upload_must_name_its_origin(studio, own):
    nameless = own | {"Origin": None}
    assert ask(studio, SOCKET, nameless | UPGRADE).status == 403
    assert ask(studio, UPLOAD, nameless, "PUT").status == 403


def test_a_large_upload_is_refused_before_any_of_it_is_sent(studio, own):
    large = {"Content-Length": str(MAX_UPLOAD_BYTES + 1)}
    assert ask(studio, UPLOAD, own | large, "PUT").status == 413
    assert ask(studio, UPLOAD, own | {"Transfer-Encoding": "chunked"}, "PUT").status == 411


def test_a_page_may_load_only_from_the_studio(studio, own):
    policy = ask(studio, "/style.css", own).headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'self'")
    assert re.findall(r"\S*[*/][^\s;]*", policy) == [studio.origin.replace("http", "ws")]


def test_only_the_folders_own_files_are_served_and_each_as_another_site(studio, own):
    (studio.folder / "report.html").write_text("<script></script>")
    (studio.folder / "link.txt").symlink_to(studio.folder.parent / "project.log")
    policies = ask(studio, "/files/report.html", own).headers.get_all("Content-Security-Policy")
    assert "sandbox allow-downloads allow-scripts" in policies
    assert ask(studio, "/files/report.html", own | {"Origin": "null"}).status == 403
    for name in ("link.txt", "%2E%2E/project.log", ".studio/lock", "%00"):
        assert ask(studio, f"/files/{name}", own).status == 404, name


def test_a_second_studio_on_the_folder_is_refused(studio, cli, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert "already open" in cli("studio", studio.folder, "--no-browser").error
    assert (studio.folder / ".studio/temporary").is_dir()


def test_the_key_on_the_browsers_command_line_works_once():
    guard, statuses = Guard(Response(), 1, "printed", "once"), []

    async def note(message):
        statuses.extend([message["status"]] if "status" in message else [])

    for key in (b"once", b"once", b"printed", b"printed"):
        scope = {"type": "http", "method": "GET", "headers": [(b"host", b"127.0.0.1:1")]}
        # In a thread, since Playwright keeps an event loop running in this one.
        with ThreadPoolExecutor() as pool:
            pool.submit(asyncio.run, guard(scope | {"query_string": b"key=" + key}, None, note))
    assert statuses == [303, 403, 303, 303]
