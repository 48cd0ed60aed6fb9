import cv2
import mediapipe
from mediapipe.python import resource_util

from edgeface.vision.networks import SIDE, Networks


def test_the_networks_load_from_a_folder_that_mediapipe_cannot_open(grace, tmp_path, monkeypatch):
    """On Windows, that is any folder whose path is not ASCII."""
    (tmp_path / "Zoë 사진").symlink_to(mediapipe.__path__[0])
    monkeypatch.setattr(mediapipe, "__file__", str(tmp_path / "Zoë 사진" / "__init__.py"))
    resource_util.set_resource_dir(str(tmp_path / "nowhere"))
    monkeypatch.setattr(resource_util, "set_resource_dir", lambda _: None)
    head = cv2.resize(grace[60:380, 100:420, ::-1], (SIDE, SIDE))
    networks = Networks()
    [face], (_, presence) = networks.detect(head), networks.mesh(head)
    networks.close()
    assert face.score > 0.5 and presence > 0
