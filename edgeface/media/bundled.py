"""Files that matplotlib carries, and so every installation has."""

from pathlib import Path

import matplotlib

_FOLDER = Path(matplotlib.get_data_path())

# Grace Hopper, in the public domain.
PORTRAIT = _FOLDER / "sample_data" / "grace_hopper.jpg"
FONT = _FOLDER / "fonts" / "ttf" / "DejaVuSans.ttf"
