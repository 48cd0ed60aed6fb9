"""The URLs of the People page."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.history.database import open_history
from edgeface.history.search import last_visit, snapshot_of
from edgeface.history.spelling import fold, matcher
from edgeface.media.photo import PhotoBytes
from edgeface.model.metadata import clean_name
from edgeface.people.forgetting import forget
from edgeface.people.read_media import MediaFile, read_still
from edgeface.people.renaming import rename
from edgeface.people.saved_photos import views_folder
from edgeface.people.sources import file_of
from edgeface.web.exchange import change, parameters, picture, question, reply
from edgeface.web.teaching.lessons import VISIT_SOURCE
from edgeface.web.teaching.refusals import in_page_words, refusing
from edgeface.web.teaching.served_model import Loaded, ServedModel
from edgeface.web.teaching.uploads import photos_in
from edgeface.web.teaching.views import add_views, drop_views, picture_of
from edgeface.web.urls import OfName

# In one upload. The page states both.
MOST_PHOTOS, MOST_BYTES = 20, 50_000_000


class Browsing(BaseModel):
    text: str = ""
    limit: int = Field(default=48, ge=1, le=2000)


class _OfView(OfName):
    view: str
    rejected: bool = False


class _Upload(OfName):
    force: bool = False


class _Renaming(OfName):
    new: str
    merge: bool = False


class PeopleUrls:
    def __init__(self, served: ServedModel, history: Path) -> None:
        self._served, self._history = served, history
        # A large photo takes up to 1 GB to decode, so uploads and pictures take turns.
        self._uploading, self._drawing = asyncio.Lock(), asyncio.Lock()
        self.routes = [
            question("/api/people", Browsing, self._people),
            question("/api/person", OfName, self._person),
            Route("/api/view", self._picture),
            Route("/api/photos", self._upload, methods=["POST"]),
            change("/api/remove-view", _OfView, self._remove_view),
            change("/api/rename", _Renaming, self._rename),
            change("/api/forget", OfName, self._forget),
        ]

    def _people(self, given: Browsing) -> object:
        loaded, typed = self._served.now(), fold(given.text.strip())
        names = loaded.names
        if typed:
            # Names that begin so come first, or "Anna" could lie behind every "Joanna".
            names = [*filter(matcher(typed), names)]
            names.sort(key=lambda name: not fold(name).startswith(typed))
        return {"people": self._summaries(loaded, names[: given.limit]), "total": len(names)}

    def _summaries(self, loaded: Loaded, names: Sequence[str]) -> list[dict[str, object]]:
        with open_history(self._history) as database:
            visits = [last_visit(database, name) for name in names]
        return [
            {
                "name": name,
                "views": views.views if (views := loaded.gallery.views_of(name)) else 0,
                "portrait": views and views.ids[int(views.sources.astype(bool).argmax())],
                "last_visit": visit and visit.for_page(),
            }
            for name, visit in zip(names, visits, strict=True)
        ]

    def _person(self, given: OfName) -> object:
        loaded, name = self._served.now(), given.name
        if not loaded.gallery.has(name):
            raise WrongCallError(f"{name} is not enrolled")
        ours, rows = views_folder(self._served.path).as_uri(), []
        for kind, part in zip(
            ("folder", "enrolled", "rejected"), loaded.gallery.parts, strict=True
        ):
            if views := part.get(name):
                for view, count, source in zip(views.ids, views.counts, views.sources, strict=True):
                    taught = source.startswith(ours) or not source.startswith("file:")
                    file = (
                        None if taught else file_of(source).name.encode(errors="replace").decode()
                    )
                    origin = "page" if source.startswith(ours) else kind
                    rows.append({"id": view, "origin": origin, "count": int(count), "file": file})
        return self._summaries(loaded, [name])[0] | {"rows": rows}

    async def _picture(self, request: Request) -> Response:
        given = parameters(request, _OfView)

        def draw() -> bytes | None:
            view = (loaded := self._served.now()).view(given.name, given.view)
            if (source := view.sources[0]).startswith(VISIT_SOURCE):
                with open_history(self._history) as database:
                    return snapshot_of(database, int(source.removeprefix(VISIT_SOURCE)))
            return picture_of(view, loaded)

        async with self._drawing:
            return picture(await run_in_threadpool(draw))

    async def _upload(self, request: Request) -> Response:
        given = parameters(request, _Upload)
        async with self._uploading:
            photos = await photos_in(request, MOST_PHOTOS, MOST_BYTES)
            return reply(await run_in_threadpool(self._enrol, given, photos))

    def _enrol(self, given: _Upload, photos: Sequence[PhotoBytes]) -> object:
        name, loaded = clean_name(given.name), self._served.now()
        if not photos:
            raise WrongCallError(f"choose a photo of {name}")
        with refusing():
            media = [_read(photo, loaded) for photo in photos]
            report = add_views(self._served, loaded, name, media, force=given.force)
        doubted = [] if given.force else [n for n in report.notes if n.kind == "doubtful_photo"]
        notes = [in_page_words(note) for note in report.notes if note.kind != "saved"]
        return {"name": name, "added": len(report.added), "notes": notes, "doubted": bool(doubted)}

    def _remove_view(self, given: _OfView) -> None:
        views = self._served.now().gallery.views_of(given.name)
        if not given.rejected and views and set(views.ids) == {given.view}:
            raise WrongCallError(
                f"this is the only view of {given.name}: add another, or forget them"
            )
        drop_views(self._served, given.name, [given.view], rejected=given.rejected)

    def _rename(self, given: _Renaming) -> object:
        rename(given.name, given.new, self._served.path, merge=given.merge, history=self._history)
        return {"name": clean_name(given.new)}

    def _forget(self, given: OfName) -> object:
        report = forget(given.name, self._served.path, history=self._history)
        return {"notes": [note.text for note in report.notes if note.kind != "deleted"]}


def _read(photo: PhotoBytes, loaded: Loaded) -> MediaFile:
    try:
        return read_still(photo, loaded.maker)
    except EdgefaceError as error:
        return MediaFile(Path(photo.name), trouble=str(error))
