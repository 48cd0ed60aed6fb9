"""The page in real Chromium, served by the real command."""

import csv
import shutil
import stat
from contextlib import ExitStack

import cv2
import pytest
from playwright.sync_api import expect, sync_playwright
from wire import ANY_PORT, EDGEFACE, PATIENCE_S, running

import edgeface
from edgeface.events import Publisher
from edgeface.subscribers.dashboard.history import default_history_path
from edgeface.subscribers.dashboard.server import serve_dashboard
from tools.support.rig.device import Device
from tools.support.rig.mjpeg import mjpeg_camera
from tools.support.rig.relay import Relay, free_port
from tools.support.rig.scene import swaying
from tools.support.simulated import SimulatedCamera

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium: apt install chromium")

NAME = "<b>=1+1"
expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    with browser.new_context(http_credentials={"username": "", "password": "open sesame"}) as tabs:
        page, errors, urls = tabs.new_page(), [], []
        page.on("pageerror", errors.append)
        page.on("request", lambda request: urls.append(request.url.removeprefix("blob:")))
        yield page
    assert errors == []
    assert all(url.startswith("http://127.0.0.1:") for url in urls)


def test_a_real_run_from_a_name_appearing_to_its_erasure(page, grace, tmp_path):
    (tmp_path / "photos").mkdir()
    cv2.imwrite(str(tmp_path / "photos" / f"{NAME}.png"), grace)
    edgeface.train(tmp_path / "photos", model := tmp_path / "model.onnx")
    with ExitStack() as stack:
        cable = stack.enter_context(Relay(stack.enter_context(mjpeg_camera(swaying(grace, 20), 8))))
        door = f"door=http://127.0.0.1:{cable.port}/video"
        device = stack.enter_context(Device(door, "-m", model, "--preview", "--snapshots"))
        command = (*EDGEFACE, "dashboard", device.address, "--port", free_port())

        with running(*command) as dashboard:
            page.goto(dashboard.line())
            expect(page.locator("#present .name")).to_have_text([NAME])
            expect(page.locator(".box")).to_have_text([NAME])
            expect(page.locator(".camera .pill")).to_have_text("Online")
            expect(page.locator(".frame img")).to_have_js_property("naturalWidth", 640)

            cable.kill()
            expect(page.locator(".camera .pill")).to_have_text("Offline")
            expect(page.locator("#present li, .box")).to_have_count(0)
            expect(page.locator("#recent .name").first).to_have_text(NAME)
            dashboard.terminate()
            assert dashboard.wait(PATIENCE_S) == 0
        assert len(dashboard.errors) == 1
        expect(page.locator("#link")).to_have_text("Disconnected")

        with running(*command) as dashboard:
            page.goto(dashboard.line() + "#history")
            page.reload()
            page.get_by_label("Search").fill("<B>")
            expect(page.locator("#visits .name").first).to_have_text(NAME)
            assert page.locator("b b").count() == 0
            with page.expect_download() as download:
                page.get_by_text("Export CSV").click()
            rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
            assert {(row["name"], row["camera"]) for row in rows} == {(NAME, "door")}

            page.locator("#visits button").first.click()
            page.once("dialog", lambda question: question.accept())
            page.get_by_text("Erase this person").click()
            expect(page.locator("#visits li")).to_have_count(0)
            history = default_history_path()
            assert NAME.encode() not in history.read_bytes()
            assert stat.S_IMODE(history.stat().st_mode) == 0o600


def test_on_a_phone_behind_a_password_strangers_lead_and_history_pages(page, tmp_path):
    camera = SimulatedCamera()
    page.set_viewport_size({"width": 360, "height": 740})
    with (
        Publisher(ANY_PORT) as publisher,
        serve_dashboard(
            [publisher.address], history=tmp_path / "h", port=0, password="open sesame"
        ) as url,
    ):
        assert publisher.poll(PATIENCE_S)
        past = [event for track in range(60) for event in camera.visit(track, f"Ada {track}")]
        now = [camera.arrive(60), camera.reject(60), camera.arrive(61)]
        for event in (*past, *now, camera.identify(61, long := "Zoë" * 40), camera.faces()):
            publisher.send(event.model_copy(update={"live": False}))
        page.goto(url)
        expect(page.locator("#present .name")).to_have_text(["Stranger", long])
        expect(page).to_have_title("(1) Stranger in view · edgeface")
        expect(page.locator("#today")).to_have_text("62")
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        page.get_by_role("link", name="History").click()
        expect(page.locator("#visits li")).to_have_count(50)
        page.get_by_text("Show older").click()
        expect(page.locator("#visits li")).to_have_count(62)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_label("Who").select_option("stranger")
        expect(page.locator("#visits .name")).to_have_text(["Stranger"])
        page.get_by_label("To", exact=False).last.fill("2001-01-01")
        expect(page.locator("#visits li")).to_have_count(0)
