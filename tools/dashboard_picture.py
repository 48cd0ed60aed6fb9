"""Take the manual's pictures of the dashboard: python -m tools.dashboard_picture [FOLDER]

They show a real `run --dashboard`, begun with nobody enrolled, on the demo's public-domain portrait
of Grace Hopper. SFace must be at hand, since only it groups strangers.
"""

import math
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import cv2
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from edgeface.demo import NAME, scene
from edgeface.media.bundled import PORTRAIT
from tools.support.rig.device import Device
from tools.support.rig.mjpeg import mjpeg_camera

FPS = 6
# Each camera holds one moment of the demo's sweeping shadow for 4 s, then its empty room for 2 s.
MOMENTS_S, EMPTY_S = {"door": 4.0, "yard": 4.9}, 8.0


def _shoot(page: Page, path: Path) -> None:
    page.wait_for_timeout(700)
    page.screenshot(path=path)
    Image.open(path).quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=8).save(path, optimize=True)


def _tour(page: Page, output: Path) -> None:
    page.get_by_role("link", name="Strangers").click()
    page.get_by_text("Seen 6 times").or_(page.get_by_text("Seen 7 times")).wait_for()
    page.locator(".group button").first.click()
    page.locator(".alike input").first.wait_for()
    page.get_by_label("Name", exact=True).fill(NAME)
    _shoot(page, output / "teach.png")
    page.get_by_role("button", name="Teach").click()
    page.locator("#notice .close").click()

    page.get_by_role("link", name="People", exact=True).click()
    page.locator("#people a").click()
    page.get_by_role("button", name="Add photos").click()
    page.get_by_label("Photos", exact=True).set_input_files(PORTRAIT)
    page.get_by_role("button", name="Add", exact=True).click()
    page.locator("#notice .close").click()
    page.wait_for_timeout(15_000)
    _shoot(page, output / "person.png")

    page.get_by_role("link", name="Live").click()
    page.locator(".box").first.wait_for()
    page.locator(".box").first.wait_for(state="detached")
    page.locator(".box", has_text=NAME).nth(1).wait_for()
    _shoot(page, output / "dashboard.png")


def main(output: Path) -> None:
    portrait = cv2.imread(str(PORTRAIT))
    with ExitStack() as stack:
        folder, cameras = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for name, moment_s in MOMENTS_S.items():
            times_s = [moment_s + 0.1 * math.sin(tick / 2) for tick in range(4 * FPS)]
            frames = [scene(portrait, each) for each in times_s + [EMPTY_S] * 2 * FPS]
            camera = mjpeg_camera(frames, FPS)
            cameras.append(f"{name}=http://127.0.0.1:{stack.enter_context(camera)}/video")
        options = "-m", folder / "site.onnx", "--history", folder / "visits", "--device", "house"
        device = stack.enter_context(Device(*cameras, *options, "--dashboard", "--port", 0))
        device.wait_for(lambda event: event["type"] == "stranger")
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 640})
        page.set_default_timeout(90_000)
        page.goto(device.stdout.split()[0])
        _tour(page, output)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "docs/images"))
