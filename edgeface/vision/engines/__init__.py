"""Two ways to run a TensorFlow Lite network, of which an installation has one.

Each module has a class `Network`, made from the network's bytes, the side of its square input and
the value that it takes for black (white is 1). `run` gives the outputs for an RGB image, each one
flat. A network belongs to one thread at a time: sharing gives wrong faces and no error.
"""

import platform
import sys

# The package that runs them, as in pyproject.toml. It is not chosen by what is installed, because
# a MediaPipe may be there that we cannot use: its releases for Python 3.13 upload metrics, and the
# detector of 0.10.18 for Arm misses most faces.
_ON_ARM = platform.machine() in ("aarch64", "arm64")
ENGINE = "ai-edge-litert" if _ON_ARM or sys.version_info >= (3, 13) else "mediapipe"
