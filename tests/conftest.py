import subprocess
import sys

import cv2
import pytest
import skimage.data
from hypothesis import settings

from edgeface.media.bundled import PORTRAIT
from tools.data import DATA

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the research data is absent: point EDGEFACE_DATA at it")
    return DATA


@pytest.fixture(scope="session")
def grace():
    """Grace Hopper's portrait, in BGR."""
    return cv2.imread(str(PORTRAIT))


@pytest.fixture(scope="session")
def eileen():
    """Eileen Collins's portrait, in BGR."""
    return cv2.cvtColor(skimage.data.astronaut(), cv2.COLOR_RGB2BGR)


@pytest.fixture(scope="session")
def grace_model(tmp_path_factory, grace):
    """The path of a model that knows Grace alone. Copy it before changing it."""
    import edgeface

    photos = tmp_path_factory.mktemp("photos")
    cv2.imwrite(str(photos / "Grace.png"), grace)
    path = tmp_path_factory.mktemp("model") / "grace.onnx"
    edgeface.train(photos, path)
    return path


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test may touch the keys or the history of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))


@pytest.fixture(scope="session")
def cli():
    """Run the real command to its end."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "edgeface", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=180, **options)

    return run
