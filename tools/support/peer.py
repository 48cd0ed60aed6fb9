"""What one would assemble in place of edgeface: YuNet, with MobileFaceNet or SFace."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgeface.arrays import Floats, Pixels, unit
from edgeface.encoders import sface
from edgeface.encoders.pretrained import ARCFACE_GEOMETRY
from edgeface.model.session import open_session
from tools.support.aligned import alignment
from tools.support.data import DATA

MOBILEFACENET = DATA / "nets" / "mobilefacenet.onnx"
SFACE = DATA / "nets" / sface.FILE
_YUNET = DATA / "nets" / "yunet_2023mar.onnx"
# The confidence that OpenCV's model zoo gives its YuNet wrapper.
_CONFIDENCE = 0.6


class Peer:
    def __init__(self) -> None:
        self._detector = cv2.FaceDetectorYN.create(str(_YUNET), "", (320, 320), _CONFIDENCE)
        self._session = open_session(MOBILEFACENET.read_bytes())

    def detect(self, bgr: Pixels, width: int | None = None) -> Floats:
        """A row for each face: x, y, width, height, then five points, in the pixels of `bgr`.

        The detector sees the frame at this width, or at full size.
        """
        scale = 1.0 if width is None else width / bgr.shape[1]
        seen = bgr if scale == 1 else cv2.resize(bgr, None, fx=scale, fy=scale)
        self._detector.setInputSize((seen.shape[1], seen.shape[0]))
        faces: Pixels | None = self._detector.detect(seen)[1]
        return np.zeros((0, 14), np.float32) if faces is None else faces[:, :14] / scale

    def embed(self, bgr: Pixels, faces: Floats | Sequence[Floats]) -> Floats:
        """A unit vector for each row from `detect`."""
        if not len(faces):
            return np.zeros((0, self._session.get_outputs()[0].shape[1]), np.float32)
        size = ARCFACE_GEOMETRY.width, ARCFACE_GEOMETRY.height
        crops = [
            cv2.warpAffine(bgr, alignment(face[4:].reshape(5, 2), ARCFACE_GEOMETRY), size)
            for face in faces
        ]
        blob = cv2.dnn.blobFromImages(crops, 1 / 128, mean=(127.5,) * 3, swapRB=True)
        vectors: Floats = self._session.run(None, {"input": blob})[0]
        return unit(vectors)


class OpenCvPeer(Peer):
    """YuNet with SFace, both run by OpenCV as its model zoo shows."""

    # The cosine at which the zoo calls two faces one person.
    THRESHOLD = 0.363

    def __init__(self) -> None:
        super().__init__()
        self._sface = cv2.FaceRecognizerSF.create(str(SFACE), "")

    def embed(self, bgr: Pixels, faces: Floats | Sequence[Floats]) -> Floats:
        vectors = [self._sface.feature(self._sface.alignCrop(bgr, face)) for face in faces]
        return unit(np.array(vectors, np.float32).reshape(-1, 128))
