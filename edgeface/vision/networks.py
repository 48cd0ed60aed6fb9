"""MediaPipe's face detector and face mesh, on small square RGB images."""

import os
import re
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import mediapipe
import numpy as np
from mediapipe.framework.formats import detection_pb2  # noqa: F401  Lets packets be unpacked.
from mediapipe.python import packet_creator, packet_getter

from edgeface.arrays import Floats, Pixels
from edgeface.rectangles import Box

# MediaPipe 0.10.14 draws this from protobuf whenever it unpacks a detection.
warnings.filterwarnings("ignore", r"SymbolDatabase\.GetPrototype", UserWarning)

# The input of both networks, in pixels.
SIDE = 192

# On the caller's thread: a pool for each graph would only add hand-overs.
# The network comes as bytes, since on Windows MediaPipe cannot open a path that is not ASCII.
_COMMON = """
input_stream: "image" input_side_packet: "tflite" executor { type: "ApplicationThreadExecutor" }
node {
  calculator: "TfLiteModelCalculator"
  input_side_packet: "MODEL_BLOB:tflite" output_side_packet: "MODEL:network"
}
node {
  calculator: "InferenceCalculator" input_side_packet: "MODEL:network"
  input_stream: "TENSORS:input" output_stream: "TENSORS:outputs"
  options { [mediapipe.InferenceCalculatorOptions.ext] { delegate { xnnpack { num_threads: 1 } } } }
}"""

# The steps and the numbers of MediaPipe's FaceDetectionFullRange, which takes only a path.
_DETECTOR_FILE = "face_detection/face_detection_full_range_sparse.tflite"
_DETECTOR = """
node {
  calculator: "ImageToTensorCalculator"
  input_stream: "IMAGE:image" output_stream: "TENSORS:input"
  options { [mediapipe.ImageToTensorCalculatorOptions.ext] {
    output_tensor_width: 192 output_tensor_height: 192
    output_tensor_float_range { min: -1 max: 1 } } }
}
node {
  calculator: "SsdAnchorsCalculator" output_side_packet: "anchors"
  options { [mediapipe.SsdAnchorsCalculatorOptions.ext] {
    input_size_width: 192 input_size_height: 192 min_scale: 0.1484375 max_scale: 0.75
    anchor_offset_x: 0.5 anchor_offset_y: 0.5 num_layers: 1 strides: 4 aspect_ratios: 1
    interpolated_scale_aspect_ratio: 0 fixed_anchor_size: true } }
}
node {
  calculator: "TensorsToDetectionsCalculator" input_side_packet: "ANCHORS:anchors"
  input_stream: "TENSORS:outputs" output_stream: "DETECTIONS:candidates"
  options { [mediapipe.TensorsToDetectionsCalculatorOptions.ext] {
    num_classes: 1 num_boxes: 2304 num_coords: 16 box_coord_offset: 0 keypoint_coord_offset: 4
    num_keypoints: 6 num_values_per_keypoint: 2 reverse_output_order: true
    x_scale: 192 y_scale: 192 w_scale: 192 h_scale: 192
    sigmoid_score: true score_clipping_thresh: 100 min_score_thresh: 0.3 } }
}
node {
  calculator: "NonMaxSuppressionCalculator"
  input_stream: "candidates" output_stream: "detections"
  options { [mediapipe.NonMaxSuppressionCalculatorOptions.ext] {
    min_suppression_threshold: 0.3 overlap_type: INTERSECTION_OVER_UNION algorithm: WEIGHTED } }
}"""

# MediaPipe's own mesh graph hides the presence score and wraps each of 468 points in a message.
# This one gives the network's outputs as they are.
_MESH_FILE = "face_landmark/face_landmark.tflite"
_MESH = """
node {
  calculator: "ImageToTensorCalculator"
  input_stream: "IMAGE:image" output_stream: "TENSORS:input"
  options { [mediapipe.ImageToTensorCalculatorOptions.ext] {
    output_tensor_width: 192 output_tensor_height: 192
    output_tensor_float_range { min: 0 max: 1 } } }
}
node {
  calculator: "SplitTensorVectorCalculator"
  input_stream: "outputs" output_stream: "point_tensor" output_stream: "presence_tensor"
  options { [mediapipe.SplitVectorCalculatorOptions.ext] {
    ranges { begin: 0 end: 1 } ranges { begin: 1 end: 2 } } }
}
node {
  calculator: "TensorsToFloatsCalculator"
  input_stream: "TENSORS:point_tensor" output_stream: "FLOATS:points"
}
node {
  calculator: "TensorsToFloatsCalculator"
  input_stream: "TENSORS:presence_tensor" output_stream: "FLOAT:presence"
}"""

_START_UP_NOISE = re.compile(
    rb"^([IW]0000 |INFO: Created TensorFlow|WARNING: All log messages).*\n", re.MULTILINE
)
_stderr_lock = threading.Lock()


@contextmanager
def _without_start_up_noise() -> Iterator[None]:
    """MediaPipe writes to descriptor 2 whatever the settings. Other threads' lines pass."""
    with _stderr_lock, tempfile.TemporaryFile() as held:
        stderr = os.dup(2)
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            held.seek(0)
            os.write(2, _START_UP_NOISE.sub(b"", held.read()))


class _Graph:
    """A graph that one thread at a time may run: sharing gives wrong faces and no error."""

    def __init__(self, file: str, nodes: str, outputs: tuple[str, ...]) -> None:
        self._path = Path(mediapipe.__file__).with_name("modules") / file
        self._config, self._outputs = _COMMON + nodes, outputs
        self._packets: dict[str, Any] = {}
        self._calls = 0
        self._start()

    def _start(self) -> None:
        tflite = packet_creator.create_string(self._path.read_bytes())
        with _without_start_up_noise():
            self._graph = mediapipe.CalculatorGraph(graph_config=self._config)
            for name in self._outputs:
                self._graph.observe_output_stream(name, self._packets.__setitem__)
            self._graph.start_run({"tflite": tflite})
            self.run(np.zeros((SIDE, SIDE, 3), np.uint8))  # The first call is noisy too.

    def run(self, rgb: Pixels) -> dict[str, Any]:
        if self._graph is None:
            self._start()
        self._packets.clear()
        self._calls += 1
        packet = packet_creator.create_image_frame(rgb, image_format=mediapipe.ImageFormat.SRGB)
        try:
            self._graph.add_packet_to_input_stream("image", packet.at(self._calls))
            self._graph.wait_until_idle()
        except RuntimeError:
            self._graph = None  # A graph that has raised stays dead.
            raise
        return self._packets

    def close(self) -> None:
        if self._graph is not None:
            self._graph.close()
            self._graph = None


class Detection(NamedTuple):
    box: Box
    # 4 x (x, y): the image-left eye, the other eye, the nose and the mouth. All are rough.
    keypoints: Floats
    score: float


class Networks:
    """Both networks, for one thread. Results are in the pixels of the SIDE x SIDE input."""

    def __init__(self) -> None:
        self._detector = _Graph(_DETECTOR_FILE, _DETECTOR, ("detections",))
        self._mesh = _Graph(_MESH_FILE, _MESH, ("points", "presence"))

    def detect(self, rgb: Pixels) -> list[Detection]:
        packet = self._detector.run(rgb).get("detections")
        detections = []
        for found in [] if packet is None else packet_getter.get_proto_list(packet):
            box = found.location_data.relative_bounding_box
            keypoints = [(p.x, p.y) for p in found.location_data.relative_keypoints[:4]]
            detections.append(
                Detection(
                    Box(box.xmin * SIDE, box.ymin * SIDE, box.width * SIDE, box.height * SIDE),
                    np.array(keypoints, np.float32) * SIDE,
                    found.score[0],
                )
            )
        return detections

    def mesh(self, rgb: Pixels) -> tuple[Floats, float]:
        """468 x (x, y, depth), and the log-odds that this is a face at all."""
        packets = self._mesh.run(rgb)
        points = np.array(packet_getter.get_float_list(packets["points"]), np.float32)
        return points.reshape(-1, 3), packet_getter.get_float(packets["presence"])

    def close(self) -> None:
        self._detector.close()
        self._mesh.close()
