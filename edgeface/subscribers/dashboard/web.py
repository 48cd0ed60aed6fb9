"""The dashboard's URLs."""

from pathlib import Path

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from edgeface.errors import EdgefaceError
from edgeface.subscribers.dashboard.erasure import erase_person
from edgeface.subscribers.dashboard.history import open_history
from edgeface.subscribers.dashboard.live_site import LiveSite
from edgeface.subscribers.dashboard.recorder import Recorder
from edgeface.subscribers.dashboard.search import Query, count_by_state, search, snapshot_of
from edgeface.subscribers.dashboard.spreadsheet import csv_chunks

# Visits on a page.
PAGE = 50


class _Erasure(BaseModel):
    name: str


def web_app(live_site: LiveSite, recorder: Recorder) -> Starlette:
    """Starlette runs the plain functions on threads, so a slow search holds up nobody else."""

    async def live(_: Request) -> Response:
        return Response(live_site.live_json(), media_type="application/json")

    async def preview(request: Request) -> Response:
        given = request.query_params
        key = given.get("address", ""), given.get("device", ""), given.get("camera", "")
        return _picture(live_site.preview(key))

    def snapshot(request: Request) -> Response:
        with open_history(recorder.path) as database:
            return _picture(snapshot_of(database, request.path_params["visit"]))

    def visits(request: Request) -> Response:
        with open_history(recorder.path) as database:
            rows = search(database, _query(request), PAGE + 1)
        page = [row._asdict() | {"id": str(row.id)} for row in rows[:PAGE]]
        return JSONResponse({"visits": page, "more": len(rows) > PAGE})

    def counts(request: Request) -> Response:
        with open_history(recorder.path) as database:
            return JSONResponse(count_by_state(database, _query(request).since))

    def spreadsheet(request: Request) -> Response:
        download = {"Content-Disposition": 'attachment; filename="visits.csv"'}
        chunks = csv_chunks(recorder.path, _query(request))
        return StreamingResponse(chunks, headers=download, media_type="text/csv")

    async def erase(request: Request) -> Response:
        name = _Erasure.model_validate_json(await request.body()).name
        erased = await run_in_threadpool(erase_person, recorder.path, name)
        recorder.revision += 1
        return JSONResponse({"erased": erased})

    return Starlette(
        routes=[
            Route("/api/live", live),
            Route("/api/preview", preview),
            Route("/api/snapshots/{visit:int}", snapshot),
            Route("/api/visits", visits),
            Route("/api/visits.csv", spreadsheet),
            Route("/api/counts", counts),
            Route("/api/erase", erase, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ],
        exception_handlers={ValidationError: _explain, EdgefaceError: _explain},
    )


def _query(request: Request) -> Query:
    return Query.model_validate({key: text for key, text in request.query_params.items() if text})


def _picture(jpeg: bytes | None) -> Response:
    return Response(jpeg, media_type="image/jpeg") if jpeg else Response(status_code=204)


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return PlainTextResponse(f"{'.'.join(map(str, first['loc']))}: {first['msg']}", 400)
    return PlainTextResponse(str(error), 503)
