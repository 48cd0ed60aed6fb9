from pathlib import Path

import pytest

from edgeface.apps.cameras import open_cameras
from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.media.network import NetworkCamera
from edgeface.media.webcam import Webcam
from edgeface.runtime.settings import Settings, load_settings

EXAMPLE = Path(__file__).parents[2] / "examples" / "site.toml"
TEXT = """version = 1
device = "gate"
model = "Zoë/site.onnx"

[cameras.door]
source = "rtsp://admin:secret@127.0.0.1:9/live"
region = [0.25, 0, 0.75, 1]

[cameras.desk]
source = 0
"""


def load(tmp_path, content):
    (tmp_path / "site.toml").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return load_settings(tmp_path / "site.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_read_the_same_as_windows_saves_them(tmp_path, encoding):
    settings = load(tmp_path, TEXT.replace("\n", "\r\n").encode(encoding))
    assert settings.device == "gate"
    assert settings.model == tmp_path / "Zoë" / "site.onnx"
    assert settings.cameras["door"].region == (0.25, 0, 0.75, 1)
    assert settings.cameras["desk"].source == "0"
    assert (settings.insecure, settings.preview, settings.snapshots) == (False, False, False)
    assert "secret" not in repr(settings)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("region", "regoin", "unknown setting 'cameras.door.regoin': did you mean 'region'?"),
        ('source = "', 'url = "', "unknown setting 'cameras.door.url': choose from source, region"),
        ("device", "Device", "did you mean 'device'?"),
        ("[cameras.desk]", "[camera.desk]", "did you mean 'cameras'?"),
        ("source = 0", "preview = true", "move it above"),
        ("0.25, 0, 0.75, 1", "160, 0, 480, 480", "as shares of the frame"),
        ("0.25, 0, 0.75, 1", "0.75, 0, 0.25, 1", "as shares of the frame"),
        ("0.25, 0, 0.75, 1", "0,25, 0, 0,75, 1", "as shares of the frame"),
        ("cameras.desk", 'cameras."front desk"', "only letters, digits"),
        ("version = 1", "version = 2\nfuture = true", "version 2, and this edgeface reads up to"),
        ("version = 1", 'insecure = "no"', "'insecure' should be a valid boolean"),
        ("Zoë/site.onnx", r"C:\Users\site.onnx", "single quotes"),
        ("Zoë/site.onnx", r"C:\temp\new.onnx", "single quotes"),
        ('"gate"', "“gate”", "line 2"),
        ('/live"', "/live", "line 6"),
    ],
)
def test_a_mistake_is_refused_by_name_and_shows_no_password(tmp_path, old, new, message):
    with pytest.raises(EdgefaceError) as caught:
        load(tmp_path, TEXT.replace(old, new))
    assert message in str(caught.value)
    assert "site.toml" in str(caught.value)
    assert "secret" not in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_file_in_a_windows_code_page_and_a_missing_one_say_so(tmp_path):
    with pytest.raises(EdgefaceError, match="save it as UTF-8"):
        load(tmp_path, TEXT.encode("cp1252"))
    with pytest.raises(EdgefaceError, match="No such file"):
        load_settings(tmp_path / "absent.toml")


def test_the_example_opens_its_cameras():
    cameras = open_cameras([], load_settings(EXAMPLE), EXAMPLE.parent)
    kinds = {name: type(camera) for name, camera in cameras.items()}
    assert kinds == {"door": NetworkCamera, "yard": NetworkCamera, "desk": Webcam}


def test_typed_cameras_are_named_by_position_and_replace_those_of_the_file(tmp_path):
    typed = ["http://127.0.0.1:9/video?a=b", "door=3", "4"]
    cameras = open_cameras(typed, load(tmp_path, TEXT), tmp_path)
    assert list(cameras) == ["cam0", "door", "cam2", "desk"]
    assert isinstance(cameras["door"], Webcam)


def test_cameras_that_cannot_be_told_apart_or_have_no_source_are_a_wrong_call(tmp_path):
    with pytest.raises(WrongCallError, match="two cameras are called cam1"):
        open_cameras(["cam1=0", "1"], Settings(), tmp_path)
    with pytest.raises(WrongCallError, match="give a camera"):
        open_cameras([], Settings(), tmp_path)
    with pytest.raises(WrongCallError, match="camera desk no source"):
        open_cameras(["0"], load(tmp_path, TEXT.replace("source = 0", "")), tmp_path)


def test_a_clip_is_looked_for_beside_the_settings(tmp_path):
    with pytest.raises(EdgefaceError, match=str(tmp_path / "clips" / "a.mp4")):
        open_cameras([], load(tmp_path, "cameras.a.source = 'clips/a.mp4'"), tmp_path)
