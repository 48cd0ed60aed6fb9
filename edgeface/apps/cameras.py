"""What `run` is to watch: the command line's cameras, merged with those of the settings file."""

from collections.abc import Sequence
from pathlib import Path

from edgeface.errors import WrongCallError
from edgeface.media.source import Source, open_source, split_name
from edgeface.media.webcam import Webcam
from edgeface.stream.settings import Settings


def open_cameras(typed: Sequence[str], settings: Settings, folder: Path) -> dict[str, Source]:
    """`typed` holds SOURCE or NAME=SOURCE, and `folder` the settings file."""
    sources: dict[str, Source] = {}
    for position, text in enumerate(typed):
        name, source = split_name(text)
        name = name or f"cam{position}"
        if name in sources:
            raise WrongCallError(f"two cameras are called {name}: give each a name of its own")
        sources[name] = open_source(source)
    for name, camera in settings.cameras.items():
        if name not in sources:
            # Passing over it could leave its region unapplied, on a camera under another name.
            if camera.source is None:
                raise WrongCallError(
                    f"the settings give camera {name} no source: add one there, "
                    f"or give {name}=SOURCE on the command line"
                )
            sources[name] = open_source(camera.source, folder)
    if not sources:
        raise WrongCallError("give a camera: 0 for the first webcam, a URL, a file, or --config")
    # Someone trying their webcam wants to be told. An installed site waits for its cameras.
    if len(sources) == 1 and typed and isinstance(lone := next(iter(sources.values())), Webcam):
        lone.connect()
    return sources
