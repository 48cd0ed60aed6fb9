import shutil
import sys
from pathlib import Path

import pytest
from wire import ANY_PORT, running, until

from edgeface.events import Publisher
from edgeface.events.keyring import add_subscriber
from tools.support.simulated import SimulatedCamera

EXAMPLES = Path(__file__).parents[2] / "examples"
needs_node = pytest.mark.skipif(
    not (shutil.which("node") and (EXAMPLES / "node/node_modules/zeromq").is_dir()),
    reason="needs Node and: npm install --no-package-lock --prefix examples/node",
)


@pytest.mark.parametrize(
    ("example", "with_keys"),
    [
        ("subscribe.py", False),
        ("subscribe_pyzmq.py", False),
        ("subscribe_pyzmq.py", True),
        pytest.param("node/subscribe.js", False, marks=needs_node),
        pytest.param("node/subscribe.js", True, marks=needs_node),
    ],
)
def test_an_example_hears_a_name_and_a_stranger(example, with_keys, tmp_path):
    interpreter = "node" if example.endswith(".js") else sys.executable
    device = tmp_path / "door.key" if with_keys else None
    key = [add_subscriber(device, "example")] if device else []
    camera = SimulatedCamera()
    with (
        Publisher(ANY_PORT, keys=device) as publisher,
        running(interpreter, EXAMPLES / example, publisher.address, *key) as process,
    ):
        assert publisher.poll(40), process.errors
        for event in (camera.status(), *camera.visit(1, "Zoë 사진"), *camera.visit(2, None)):
            publisher.send(event)
        assert [process.line(), process.line()] == ["Zoë 사진 is at door", "a stranger is at door"]


def test_the_picture_example_keeps_the_best_snapshot_of_each_visit(tmp_path):
    camera, example = SimulatedCamera(), EXAMPLES / "save_snapshots.py"
    with (
        Publisher(ANY_PORT) as publisher,
        running(sys.executable, example, tmp_path, publisher.address) as process,
    ):
        until(lambda: (publisher.poll(), publisher.wants_images("snapshot", "door"))[1])
        for track, jpeg in (1, b"blurred"), (2, b"another"), (1, b"sharp"):
            publisher.send_image("snapshot", "door", camera.snapshot_header(track), jpeg)
            assert process.line().endswith(f"{track}.jpg")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "pi-door-first-1.jpg": b"sharp",
        "pi-door-first-2.jpg": b"another",
    }
