"""The model that is in use, kept in step with its file."""

import logging
import threading
from pathlib import Path

from edgeface.files import AnyPath, file_signature
from edgeface.model.model import Model, as_model
from edgeface.runtime.reader import reason_for

log = logging.getLogger(__name__)

# Seconds between checks of the file. A new model must be in use within 2 s, loading included.
_LOOK_S = 0.25


class ModelWatch:
    """Any thread may read `model` and `error`. A model given as an object has no file to follow."""

    def __init__(self, model: Model | AnyPath, provider: str) -> None:
        self._path = None if isinstance(model, Model) else Path(model)
        self._provider = provider
        # Taken before the file is read, so that a change in between is seen as one.
        self._seen = self._path and file_signature(self._path)
        self.model = as_model(model, provider)
        self.error: str | None = None

    def follow(self, stopped: threading.Event) -> None:
        while self._path and not stopped.wait(_LOOK_S):
            signature = file_signature(self._path)
            if signature != self._seen:
                self._seen = signature
                self._load(self._path)

    def _load(self, path: Path) -> None:
        try:
            model = Model.open(path, provider=self._provider)
        except Exception as error:  # Whatever is wrong with the file, the cameras carry on.
            reason = reason_for(error)
            if reason != self.error:
                log.warning("Keeping the old model: %s", reason)
            self.error = reason
            return
        if model.id != self.model.id:
            log.info("Now using model %s, with %d enrolled.", model.id, len(model.people))
            self.model = model
        self.error = None
