"""With no password, the page belongs to whoever has its link."""

import os
import re
import stat
from functools import partial
from urllib.parse import urljoin

import pytest
from pages import Client, teaching_page
from playwright.sync_api import expect
from wire import EDGEFACE, dead_address, running, until

from edgeface.history.database import default_history_path
from edgeface.web.link import link_file
from edgeface.web.server import serve_dashboard
from tools.support.rig.http_server import QuietHandler, serving
from tools.support.rig.relay import free_port


def secret_of(link):
    return re.fullmatch(r"http://127.0.0.1:\d+/link/(\w{32})/", link)[1]


@pytest.fixture
def serve(tmp_path):
    with dead_address() as nobody:
        yield partial(serve_dashboard, [nobody], history=tmp_path / "h", port=free_port())


def test_without_the_link_nothing_is_read_or_changed(trained, grace):
    with teaching_page(trained) as owner:
        visit, root = owner.visit(grace, "Grace"), urljoin(owner.url, "/")
        near_misses = [owner.url[:-2] + "/", f"{root}link//", f"{root}link/%C3%A9/"]
        for other in map(Client, [root, f"{root}app.js/../", *near_misses]):
            for path in ("live", "visits", "visits.csv", "people", f"snapshots/{visit}", "v1/x"):
                status, text = other.send("GET", path)
                assert (status, "edgeface dashboard --link" in text) == (403, True)
            other.post("forget", 403, name="Grace")
        # Nor have all those tries locked the owner out.
        assert (owner.names(), owner.get("people")["total"]) == (["Grace"], 1)


def test_the_link_is_printed_again_on_request_and_stays_out_of_the_log(cli):
    assert "start the dashboard" in cli("dashboard", "--link").stderr
    with dead_address() as nobody, running(*EDGEFACE, "dashboard", nobody, "--port", 0) as server:
        link, file = server.line(), link_file(default_history_path())
        assert cli("dashboard", "--link").stdout == f"{link}\n"
        until(lambda: str(file) in "".join(server.errors))
    assert secret_of(link) not in "".join(server.errors)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def give_away(file):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file to another user")
    os.chown(file, 12345, 12345)


@pytest.mark.parametrize(
    "spoil",
    [os.remove, lambda file: file.chmod(0o644), lambda file: file.write_bytes(b"\xff"), give_away],
)
def test_the_secret_lasts_until_its_file_is_gone_or_no_longer_private(serve, tmp_path, spoil):
    def secret(**options):
        with serve(**options) as link:
            return secret_of(link)

    first = secret()
    assert secret(port=0) == first
    spoil(link_file(tmp_path / "h"))
    assert first != secret() == secret()


def test_a_password_replaces_the_link(serve, tmp_path):
    with serve() as link:
        pass
    with serve(password="open sesame") as url:
        assert url == urljoin(link, "/")
        assert Client(link).send("GET", "visits")[0] == 401
        login = {"Authorization": "Basic Om9wZW4gc2VzYW1l"}
        assert [Client(each).send("GET", "visits", None, login)[0] for each in (url, link)] == [
            200,
            200,
        ]
    assert not link_file(tmp_path / "h").exists()


def test_a_browser_is_told_of_the_link_and_then_remembers_it(page, serve, tmp_path):
    status, advice = page.locator("#link"), page.get_by_text("Open this page by its link")
    with serve() as link:
        page.goto(root := urljoin(link, "/"))
        expect(advice).to_be_visible()
        expect(page.locator("nav")).to_be_hidden()

        tab = page.context.new_page()
        tab.goto(f"{link}#history")
        expect(tab.locator("#history-view")).to_be_visible()
        assert tab.url == f"{root}#history"
        expect(status).to_have_text("Connected")
        expect(advice).to_be_hidden()

        tab.goto(f"{root}link/{'0' * 32}/")
        expect(tab.locator("#link")).to_have_text("Locked")
        tab.reload()
        expect(tab.locator("#link")).to_have_text("Connected")
    expect(status).to_have_text("Disconnected")
    with serve():
        expect(status).to_have_text("Connected")

    (file := link_file(tmp_path / "h")).unlink()
    with serve():
        expect(advice).to_be_visible()
        expect(page.locator("#live-view")).to_be_hidden()
        page.goto(file.as_uri(), wait_until="commit")
        expect(status).to_have_text("Connected")
        assert page.url == root


def test_a_server_on_another_port_learns_nothing_from_the_browser(page, serve):
    heard = []

    class Neighbour(QuietHandler):
        def do_GET(self):  # noqa: N802
            heard.append(f"{self.path} {self.headers}")
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<h1>Next door</h1>")

    with serve() as link, serving(Neighbour) as port:
        page.goto(link)
        expect(page.locator("#link")).to_have_text("Connected")
        page.evaluate("url => { location = url }", f"http://127.0.0.1:{port}/")
        expect(page.get_by_text("Next door")).to_be_visible()
        assert (page.evaluate("localStorage.length"), page.context.cookies()) == (0, [])
    assert heard and secret_of(link) not in "".join(heard)
