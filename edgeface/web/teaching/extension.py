"""Joins a model to a dashboard."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from edgeface.extras import importing_extra

with importing_extra("dashboard"):
    import python_multipart  # noqa: F401

    from edgeface.history.database import open_history
    from edgeface.history.recorder import Recorder
    from edgeface.history.undo import Step
    from edgeface.web.compreface.gate import check_key, compreface_app
    from edgeface.web.exchange import change, question
    from edgeface.web.server import running
    from edgeface.web.teaching.grouping import can_group
    from edgeface.web.teaching.lessons import Lesson
    from edgeface.web.teaching.people_urls import Browsing, PeopleUrls
    from edgeface.web.teaching.refusals import refusing
    from edgeface.web.teaching.served_model import ServedModel, create_if_absent
    from edgeface.web.teaching.strangers import follow_snapshots, returning
    from edgeface.web.urls import Extension, OfName, OfVisit, OfVisits

# Seconds after a change by which a device that shares the file has taken it up, and said so.
SETTLED_S = 5.0


class _Verdict(OfName, OfVisit, OfVisits):
    """`visits` are the like ones, which get the same label."""

    force: bool = False


@contextmanager
def teaching(model: Path, recorder: Recorder, api_key: str | None = None) -> Iterator[Extension]:
    """For the `extend` of `serve_dashboard`, with the model bound."""
    if api_key is not None:
        check_key(api_key)
    create_if_absent(model)
    served, history = ServedModel(model), recorder.path

    def state() -> dict[str, object]:
        loaded = served.latest
        encoder = loaded.model.metadata.encoder
        return {
            "id": loaded.model.id,
            "file": model.name.encode(errors="replace").decode(),
            "people": len(loaded.names),
            "settled": time.monotonic() - loaded.at > SETTLED_S,
            "fixed": encoder.kind == "fit",
            "groups": can_group(encoder),
            "error": served.error,
        }

    def teach(given: _Verdict, say: Callable[[Lesson], list[Step]]) -> object:
        lesson = Lesson(served, history, given.visit)
        with refusing():
            token = recorder.undo.record(history, lambda: say(lesson))
        return {"undo": token, "notes": lesson.notes}

    def this_is(given: _Verdict) -> object:
        return teach(given, lambda each: each.this_is(given.name, given.visits, force=given.force))

    def is_not(given: _Verdict) -> object:
        return teach(given, lambda each: each.is_not(given.name, given.visits))

    def strangers(given: Browsing) -> object:
        with open_history(history) as database:
            return returning(database, given.limit)

    routes = [
        question("/api/advice", OfVisit, lambda g: Lesson(served, history, g.visit).advice()),
        change("/api/this-is", _Verdict, this_is),
        change("/api/not-this", _Verdict, is_not),
        question("/api/strangers", Browsing, strangers),
        *PeopleUrls(served, history).routes,
    ]
    api = None if api_key is None else compreface_app(served, history, api_key)
    with running(partial(follow_snapshots, served, recorder)):
        yield Extension(routes, state, lambda: served.now().names, api)
