"""CompreFace's paths, and reading their parameters and images."""

import asyncio
import base64
import binascii
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, TypeAdapter
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from edgeface.media.photo import PhotoBytes
from edgeface.web.access import API_ROOT
from edgeface.web.compreface.collection import FaceCollection, Paging, no_example
from edgeface.web.compreface.errors import ApiError, Code
from edgeface.web.compreface.recognition import Options, recognise, verify
from edgeface.web.exchange import body_of, parameters, reply
from edgeface.web.teaching.served_model import ServedModel
from edgeface.web.teaching.uploads import is_form, photos_in

# CompreFace's limit for an image, and room for one in base64.
MOST_IMAGE_BYTES = 5 << 20
_MOST_BODY_BYTES = 7_100_000
# Images decoded at once. A large one takes up to 1 GB.
_WORKERS = 2


class _Base64File(BaseModel):
    file: str


class _Subject(BaseModel):
    subject: str


def api_routes(served: ServedModel, history: Path) -> list[Route]:
    faces, workers = FaceCollection(served, history), asyncio.Semaphore(_WORKERS)

    async def on_image(request: Request, act: Callable[[PhotoBytes, Options], object]) -> object:
        options, image = parameters(request, Options), await _image_in(request)
        async with workers:
            return await run_in_threadpool(act, image, options)

    async def recognize(request: Request) -> Response:
        return reply(await on_image(request, lambda i, o: recognise(i, served.now(), o)))

    async def compare(request: Request) -> Response:
        def act(image: PhotoBytes, options: Options) -> object:
            example = faces.example(loaded := served.now(), request.path_params["image"])
            return verify(image, loaded, options, *example)

        return reply(await on_image(request, act))

    async def add_example(request: Request) -> Response:
        if (subject := request.query_params.get("subject")) is None:
            raise ApiError(Code.NO_PARAMETER, "Required parameter subject is missing")
        return reply(await on_image(request, lambda i, o: faces.add_example(subject, i, o)), 201)

    def examples(request: Request) -> Response:
        return reply(faces.examples(parameters(request, Paging)))

    def delete_examples_of(request: Request) -> Response:
        return reply(faces.delete_examples_of(request.query_params.get("subject")))

    def delete_example(request: Request) -> Response:
        if deleted := faces.delete_examples([image_id := request.path_params["image"]]):
            return reply(deleted[0])
        raise no_example(image_id)

    async def delete_examples(request: Request) -> Response:
        image_ids = TypeAdapter(list[str]).validate_json(await body_of(request))
        return reply(await run_in_threadpool(faces.delete_examples, image_ids))

    async def download(request: Request) -> Response:
        async with workers:
            jpeg = await run_in_threadpool(faces.picture, request.path_params["image"])
        return Response(jpeg, media_type="image/jpeg")

    async def add_subject(request: Request) -> Response:
        name = _Subject.model_validate_json(await body_of(request)).subject
        return reply(await run_in_threadpool(faces.add_subject, name), 201)

    async def rename_subject(request: Request) -> Response:
        new = _Subject.model_validate_json(await body_of(request)).subject
        return reply(
            await run_in_threadpool(faces.rename_subject, request.path_params["name"], new)
        )

    def delete_subjects(request: Request) -> Response:
        return reply(faces.delete_subjects(request.path_params.get("name")))

    endpoints: list[tuple[str, str, Callable[[Request], object]]] = [
        ("POST", "recognize", recognize),
        ("GET", "faces", examples),
        ("POST", "faces", add_example),
        ("DELETE", "faces", delete_examples_of),
        ("POST", "faces/delete", delete_examples),
        ("DELETE", "faces/{image}", delete_example),
        ("GET", "faces/{image}/img", download),
        ("POST", "faces/{image}/verify", compare),
        ("GET", "subjects", lambda _: reply(faces.subjects())),
        ("POST", "subjects", add_subject),
        ("DELETE", "subjects", delete_subjects),
        ("PUT", "subjects/{name:path}", rename_subject),
        ("DELETE", "subjects/{name:path}", delete_subjects),
    ]
    # Clients write these with and without a last slash. A name or an id that is empty must not
    # turn the deletion of one into the deletion of all.
    endpoints += [(m, f"{p}/", e) for m, p, e in endpoints if "{" not in p and m != "DELETE"]
    return [
        *(Route(f"{API_ROOT}/recognition/{p}", e, methods=[m]) for m, p, e in endpoints),
        Route(f"{API_ROOT}/static/{{key}}/images/{{image}}", download),
    ]


async def _image_in(request: Request) -> PhotoBytes:
    """The part `file` of a form, or the field `file` of JSON in base64."""
    if is_form(request):
        images = await photos_in(request, 1, _MOST_BODY_BYTES)
    elif body := await body_of(request, _MOST_BODY_BYTES):
        try:
            content = base64.b64decode(_Base64File.model_validate_json(body).file)
        except binascii.Error:
            raise ApiError(Code.NOT_AN_IMAGE, "file is not in base64") from None
        images = [PhotoBytes("the image", content)]
    else:
        images = []
    if not images:
        raise ApiError(Code.NO_FILE, "Required part file is missing")
    if len(images[0].content) > MOST_IMAGE_BYTES:
        raise HTTPException(413, "the image is over the limit of 5 MB")
    return images[0]
