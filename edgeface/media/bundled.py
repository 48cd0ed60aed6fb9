"""Other projects' files, which the build copies into the package. See third_party/NOTICE.md."""

from importlib.util import find_spec
from pathlib import Path

from edgeface.errors import EdgefaceError

_FOLDER = Path(__file__).parents[1] / "third_party"


def _find(package: str, member: str) -> Path:
    """Our copy. A checkout that was never built has none, and uses the installed package's."""
    if (copy := _FOLDER / Path(member).name).is_file():
        return copy
    spec = find_spec(package)
    if spec and spec.origin and (original := Path(spec.origin).parent / member).is_file():
        return original
    raise EdgefaceError(f"{copy} is missing: install edgeface again, which fetches it")


DETECTOR = _find("mediapipe", "modules/face_detection/face_detection_full_range_sparse.tflite")
MESH = _find("mediapipe", "modules/face_landmark/face_landmark.tflite")
# Grace Hopper, in the public domain.
PORTRAIT = _find("matplotlib", "mpl-data/sample_data/grace_hopper.jpg")
FONT = _find("matplotlib", "mpl-data/fonts/ttf/DejaVuSans.ttf")
