"""The model that a dashboard may change, kept in step with its file."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from edgeface.encoders.choice import choose_encoder, upgrade_command
from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.files import file_signature
from edgeface.history.spelling import fold
from edgeface.model.model import Model, read_model_file
from edgeface.model.model_file import unpack
from edgeface.model.scoring import Scorer
from edgeface.model.view_set import ViewSet
from edgeface.people.gallery import Gallery
from edgeface.people.removal import Removal
from edgeface.people.saved_photos import views_folder
from edgeface.people.store import changing, changing_gallery, read_earlier, write_model
from edgeface.people.views import ViewMaker
from edgeface.text import printable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loaded:
    """One version of the file. Its gallery is for reading only."""

    model: Model
    gallery: Gallery
    at: float = field(default_factory=time.monotonic)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.model.metadata.encoder)

    @property
    def maker(self) -> ViewMaker:
        return ViewMaker(self.model, portraits=True)

    @cached_property
    def names(self) -> list[str]:
        return sorted({*self.gallery.names, *self.gallery.viewless}, key=fold)

    @cached_property
    def owners(self) -> dict[str, str]:
        """Whose each view is, by its id."""
        views = ((name, self.gallery.views_of(name)) for name in self.names)
        return {view: name for name, own in views if own for view in own.ids}

    def view(self, name: str, view: str) -> ViewSet:
        """One of a person's views or rejected examples."""
        for part in self.gallery.parts:
            if name in part and view in (ids := part[name].ids):
                return part[name][[ids.index(view)]]
        raise WrongCallError(f"{name} no longer has that view")


class ServedModel:
    """Any thread may use it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._signature = file_signature(path)
        self.latest = self._load()
        self.error: str | None = None

    def now(self) -> Loaded:
        with self._lock:
            if (signature := file_signature(self.path)) != self._signature:
                self._signature = signature
                try:
                    self.latest, self.error = self._load(), None
                except EdgefaceError as error:
                    self.error = str(error)
            if self.error:
                raise EdgefaceError(self.error)
            return self.latest

    @contextmanager
    def editing(self) -> Iterator[tuple[Gallery, Removal]]:
        """The gallery as it is by now, and the pictures to delete. Both are written at the end."""
        with changing_gallery(self.path) as gallery:
            removal = Removal(self.path, "")
            yield gallery, removal
            with removal.writing(gallery.contents()):
                pass

    def _load(self) -> Loaded:
        content, source = read_model_file(self.path), str(self.path)
        return Loaded(Model(content, source=source), Gallery.of(unpack(content, source)))


def create_if_absent(model: Path) -> None:
    """A newcomer begins with nobody enrolled."""
    if model.exists() and model.stat().st_size:
        return
    read_earlier(model)
    encoder = choose_encoder(None, None, None, upgrade_command(views_folder(model), model))
    with changing(model) as latest:
        if latest is None:
            write_model(model, encoder.empty())
            log.info("Made %s, with nobody enrolled yet.", printable(model))
