"""The whole product on one public-domain portrait: no camera, and no download."""

import itertools
import math
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from edgeface.arrays import Pixels
from edgeface.encoders.built_in import BUILT_IN_COMPENSATIONS, built_in_encoder
from edgeface.errors import EdgefaceError
from edgeface.events import Event, Identified, Left, Publisher, Status, Stranger, Subscriber
from edgeface.events.text import describe
from edgeface.media.bundled import PORTRAIT
from edgeface.media.photo import read_photo
from edgeface.model.model import Model
from edgeface.people.train import train
from edgeface.runtime.runner import Runner

NAME = "Grace Hopper"

_SIZE = (640, 480)
_FPS = 15
# Each round, she is in view for the first part.
_ROUND_S, _IN_VIEW_S = 9.0, 6.5
_SWEEP_S = 4.0
# The share of the light that the shadow leaves.
_SHADOW_LIGHT = 0.3
# On a dashboard she is unknown again at every third visit, so that there are strangers to show.
_VISITS_KNOWN = 3
_PATIENCE_S = 60


def scene(portrait: Pixels, time_s: float) -> Pixels:
    """The portrait swaying under a shadow that sweeps from side to side."""
    width, height = _SIZE
    wall = tuple(portrait[20, -20].tolist())
    away = width * 2 if time_s % _ROUND_S > _IN_VIEW_S else 0
    middle = (portrait.shape[1] / 2, portrait.shape[0] / 2)
    pose: Pixels = cv2.getRotationMatrix2D(middle, 3 * math.sin(time_s * 1.3), 0.9)
    pose[:, 2] += (
        width / 2 - middle[0] + 45 * math.sin(time_s * 0.9) + away,
        height / 2 - middle[1],
    )
    frame = cv2.warpAffine(portrait, pose, _SIZE, borderValue=wall)
    edge = width * (0.5 + 0.3 * math.cos(2 * math.pi * time_s / _SWEEP_S))
    light = np.interp(np.arange(width), (edge - 30, edge + 30), (1, _SHADOW_LIGHT))
    return (frame * light.astype(np.float32)[:, None]).astype(np.uint8)


class _PortraitCamera:
    def frames(self) -> Iterator[Pixels]:
        portrait, started = read_photo(PORTRAIT).bgr(), time.monotonic()
        for index in itertools.count():
            time.sleep(max(started + index / _FPS - time.monotonic(), 0))
            yield scene(portrait, index / _FPS)


def run_demo(
    say: Callable[[str], None],
    address: str,
    dashboard_port: int | None = None,
    password: str | None = None,
) -> None:
    """Ends once she is named. With a dashboard, it goes on until it is interrupted."""
    endless = dashboard_port is not None
    nobody = built_in_encoder().empty().load()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="edgeface-demo-")))
        publisher = stack.enter_context(Publisher(address))
        subscriber = stack.enter_context(Subscriber([publisher.address]))
        if dashboard_port is not None:
            from edgeface.web.server import serve_dashboard

            page = serve_dashboard(
                [publisher.address],
                history=folder / "visits",
                port=dashboard_port,
                password=password,
            )
            say(f"The dashboard is at {stack.enter_context(page)} until you press Ctrl-C.")
        say(f"Nobody is enrolled yet. A ZeroMQ subscriber on {publisher.address} hears:")
        publisher.wait_for_subscriber()
        cameras = {"door": _PortraitCamera()}
        runner = Runner(
            nobody, cameras, [publisher], device="demo", preview=endless, snapshots=endless
        )
        # From here on the publisher is this thread's.
        thread = threading.Thread(target=runner.run)
        thread.start()
        stack.callback(thread.join)
        stack.callback(runner.stop)

        named_visits = 0
        for event in _heard(subscriber, math.inf if endless else _PATIENCE_S):
            if not isinstance(event, Status) and (line := describe(event)):
                say(f"  {line}")
            match event:
                case Stranger():
                    say(f"Enrolling {NAME} from the portrait. The camera keeps running:")
                    runner.set_model(_enrolled(folder))
                case Identified() if not endless:
                    runner.stop()
                case Left() if event.face.name and endless:
                    named_visits += 1
                    if named_visits % _VISITS_KNOWN == 0:
                        say("Forgetting her, so that her next visit starts as a stranger's:")
                        runner.set_model(nobody)
                case Status(online=False, reason="stopped"):
                    return


def _heard(subscriber: Subscriber, patience_s: float) -> Iterator[Event]:
    deadline = time.monotonic() + patience_s
    while time.monotonic() < deadline:
        if isinstance(message := subscriber.receive(1), Event):
            yield message
    raise EdgefaceError("the demo named nobody: `edgeface doctor` checks the installation")


def _enrolled(folder: Path) -> Model:
    photos, model = folder / "photos", folder / "demo.onnx"
    photos.mkdir(exist_ok=True)
    (photos / f"{NAME}.jpg").write_bytes(PORTRAIT.read_bytes())
    train(photos, model, compensation=BUILT_IN_COMPENSATIONS[0])
    return Model.open(model)
