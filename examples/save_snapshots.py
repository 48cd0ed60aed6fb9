"""Save the face of each visit: python save_snapshots.py FOLDER [ADDRESS...]

The device must run with --snapshots.
"""

import sys
from pathlib import Path
from urllib.parse import quote

from edgeface.events import Image, Subscriber

folder = Path(sys.argv[1])
folder.mkdir(mode=0o700, parents=True, exist_ok=True)
with Subscriber(sys.argv[2:]) as devices:
    devices.want_images("snapshot")
    for message in devices:
        if isinstance(message, Image):
            of = message.header
            # A later snapshot of the same visit is as good or better, so it takes the same name.
            # `boot` is any text that the device likes, and must not lead out of the folder.
            visit = f"{of.device}-{of.camera}-{quote(of.boot, safe='')}-{of.track}"
            path = folder / f"{visit}.jpg"
            path.write_bytes(message.jpeg)
            print(path, flush=True)
