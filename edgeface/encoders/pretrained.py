"""A pretrained face network in the encoder's slot."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from edgeface.arrays import Floats
from edgeface.encoders.fit import fit_recipe, mean_face_rows
from edgeface.encoders.model_file import Encoder
from edgeface.encoders.wrapping import ARCFACE_LEVELS, RAW_LEVELS, SIDE, wrap
from edgeface.errors import EdgefaceError
from edgeface.extras import importing_extra
from edgeface.files import AnyPath
from edgeface.media.frame import BgrPicture
from edgeface.model.metadata import METADATA_KEY
from edgeface.model.session import open_session
from edgeface.model.thresholds import Thresholds
from edgeface.vision.compensation import Gamma
from edgeface.vision.crop import Geometry, crop
from edgeface.vision.prepare import Recipe

# The five points that ArcFace published, and that cv2.FaceRecognizerSF.alignCrop uses too.
ARCFACE_GEOMETRY = Geometry(
    width=SIDE,
    height=SIDE,
    anchors=(
        (38.2946, 51.6963),
        (73.5318, 51.5014),
        (56.0252, 71.7366),
        (41.5493, 92.3655),
        (70.7299, 92.2041),
    ),
    fit="similarity",
)
SFACE_REPOSITORY = "opencv/face_recognition_sface"
SFACE_FILE = "face_recognition_sface_2021dec.onnx"
# A model is one protobuf message, which cannot pass 2 GB, and the gallery needs room too.
MAX_NETWORK_BYTES = 1 << 30
_CONVENTION = "an embedder maps Nx3x112x112 RGB, as (x - 127.5) / 128, to one vector for each face"

# Measured with MobileFaceNet on the background people. Larger networks, and SFace by its published
# threshold of 0.363, score strangers lower, so for them these err toward `unsure`.
THRESHOLDS = Thresholds(
    name=0.52,
    per_decade=0.045,
    doubt=0.16,
    same_face=0.55,
    by_agreement=((0.7, -0.03), (0.88, 0.03)),
)
# Under harsh light this gamma did better than a stronger one, or one that varies over the face.
_RECIPE = Recipe(geometry=ARCFACE_GEOMETRY, compensation=Gamma(target=85), colour=True)
_EVERY_NTH_FACE = 4


def load_embedder(source: AnyPath) -> Encoder:
    """The encoder for "sface", or for an ONNX file."""
    path = _download_sface() if str(source) == "sface" else Path(source)
    network = _read(path)
    faces = mean_faces()
    # SFace scales its own input, as do some ArcFace files. Scaled twice, all faces look alike.
    is_sface = path.name.startswith("face_recognition_sface")
    for levels in [RAW_LEVELS] if is_sface else [ARCFACE_LEVELS, RAW_LEVELS]:
        try:
            graph = wrap(network, levels)
            vectors = open_session(graph.SerializeToString()).run(None, {"face": faces})[0]
        except Exception as error:  # Neither onnx's errors nor onnxruntime's have a base class.
            cause = str(error).strip().partition("\n")[0][:200]
            raise EdgefaceError(f"cannot use {path} ({cause}): {_CONVENTION}") from error
        if (
            np.allclose((vectors**2).sum(axis=1), 1, atol=0.01)
            and (vectors @ vectors.T).min() < THRESHOLDS.name
        ):
            return Encoder.of(graph, "embedder", _RECIPE, THRESHOLDS)
    raise EdgefaceError(
        f"{path} does not tell different faces apart, so it would name strangers: {_CONVENTION}"
    )


def mean_faces() -> Floats:
    """Crops for trying a network on: means of crowds that are unlike each other."""
    own = fit_recipe("none")
    shape = -1, own.geometry.height, own.geometry.width
    faces = mean_face_rows(own).reshape(shape).astype(np.uint8)[::_EVERY_NTH_FACE]
    points = np.array(own.geometry.anchors, np.float32)
    crops = [crop(BgrPicture(face), points, ARCFACE_GEOMETRY, grey=False) for face in faces]
    return np.array(crops, np.float32)


def _download_sface() -> Path:
    with importing_extra("sface"):
        from huggingface_hub import hf_hub_download
    try:
        return Path(hf_hub_download(SFACE_REPOSITORY, SFACE_FILE))
    except Exception as error:  # The errors of the hub's HTTP client change with its version.
        raise EdgefaceError(
            f"cannot download SFace ({type(error).__name__}): fetch {SFACE_FILE} from the Hugging "
            f"Face repository {SFACE_REPOSITORY} yourself, and pass that file as --embedder"
        ) from error


def _read(path: Path) -> onnx.ModelProto:
    try:
        if path.stat().st_size > MAX_NETWORK_BYTES:
            raise EdgefaceError(f"the embedder {path} is over the limit of 1 GB: use a smaller one")
        network = onnx.load(path, format="protobuf")
    except OSError as error:
        raise EdgefaceError(
            f"cannot read the embedder {path} ({error.strerror}): give an ONNX file, or sface"
        ) from error
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise EdgefaceError(
            f"the embedder {path} is not a whole ONNX file: fetch it again, with any weights file"
        ) from error
    if any(entry.key == METADATA_KEY for entry in network.metadata_props):
        raise EdgefaceError(f"{path} is an edgeface model: --embedder takes a bare face network")
    return network
