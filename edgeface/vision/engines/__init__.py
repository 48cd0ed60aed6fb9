"""Two ways to run a TensorFlow Lite network, of which an installation has one.

Each module has a class `Network`, made from the network's bytes, the side of its square input and
the value that it takes for black (white is 1). `run` gives the outputs for an RGB image, each one
flat. A network belongs to one thread at a time: sharing gives wrong faces and no error.
"""

import sys

# The package that runs them. Not chosen by what is installed, as the MediaPipe releases for newer
# Pythons upload metrics.
ENGINE = "ai-edge-litert" if sys.version_info >= (3, 13) else "mediapipe"
