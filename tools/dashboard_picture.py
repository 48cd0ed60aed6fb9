"""Take the manual's picture of the dashboard: python -m tools.dashboard_picture [FOLDER]

The camera with a picture is a real run on matplotlib's public-domain portrait of Grace Hopper.
The other camera and its visits are simulated.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
from PIL import Image
from playwright.sync_api import Page, sync_playwright

import edgeface
from edgeface.events import Event, Publisher
from edgeface.media.bundled import PORTRAIT
from edgeface.subscribers.dashboard.server import serve_dashboard
from tools.support.rig.device import Device
from tools.support.rig.scene import record
from tools.support.simulated import SimulatedCamera

NAME = "Grace Hopper"


def _yard() -> Iterator[list[Event]]:
    """Some past visits and a stranger, and then what the camera sends in each second."""
    ago_s = 0.0
    yard = SimulatedCamera("yard", "shed", clock=lambda: time.time() - ago_s)
    past: list[Event] = []
    for track, (name, ago_s, stay_s) in enumerate(
        [(NAME, 290, 48), (None, 215, 6), (NAME, 170, 95)], start=10
    ):
        past += [yard.arrive(track), yard.identify(track, name) if name else yard.reject(track)]
        ago_s -= stay_s
        past.append(yard.leave(track))
    ago_s = 0
    yield [*past, yard.arrive(1), yard.reject(1)]
    while True:
        yield [yard.faces(), yard.status()]


def _shoot(page: Page, path: Path) -> None:
    page.screenshot(path=path)
    Image.open(path).quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=8).save(path, optimize=True)


def main(output: Path) -> None:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        (folder / "photos").mkdir()
        shutil.copy(PORTRAIT, folder / "photos" / f"{NAME}.jpg")
        edgeface.train(folder / "photos", folder / "model.onnx", compensation="scwad")
        clip = record(folder / "door.mp4", [cv2.imread(str(PORTRAIT))[40:360]] * 400, 10)
        run = f"door={clip}", "-m", folder / "model.onnx", "--device", "house"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with (
            Device(*run, "--preview", "--snapshots") as device,
            Publisher("tcp://127.0.0.1:*") as shed,
            serve_dashboard([device.address, shed.address], history=folder / "h", port=0) as url,
        ):
            shed.wait_for_subscriber()
            device.wait_for(lambda event: event["type"] == "identified")
            seconds = _yard()
            page = browser.new_page(viewport={"width": 1280, "height": 596})
            page.goto(url)
            for _ in range(5):
                for event in next(seconds):
                    shed.send(event)
                page.wait_for_timeout(1000)
            _shoot(page, output / "dashboard.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "docs/images"))
