"""Looking into a site: its store, and the bytes in its folder."""

import subprocess
import sys
import time

import edgeface
from edgeface.events.site import Visit, first_id_at
from edgeface.files import file_id
from edgeface.history.database import create_history, open_history, store_of
from edgeface.history.saving import Snapshot, save
from edgeface.history.search import Query, search
from edgeface.people.changes import reading

_CAT = """
import contextlib, sys
for name in sys.argv[1:]:
    with contextlib.suppress(FileNotFoundError), open(name, "rb") as file:
        sys.stdout.buffer.write(file.read())
"""


def ids(model):
    return {person.name: person.id for person in edgeface.Model.open(model).people}


def views(model):
    """By name, how many views and examples of "not this person" the model file has."""
    return {p.name: (p.views, p.rejected_views) for p in edgeface.Model.open(model).people}


def rows(model, query, *given):
    with open_history(store_of(model)) as database:
        return database.execute(query, given).fetchall()


def all_bytes(folder):
    """Another process reads them, since closing a file here would drop SQLite's locks on it."""
    files = [file for file in folder.rglob("*") if file.is_file()]
    return subprocess.run(
        [sys.executable, "-I", "-S", "-c", _CAT, *files], capture_output=True, check=True
    ).stdout


def pieces(jpeg):
    """From a picture's start, middle and end, past the header that all share."""
    return [jpeg[start:][:48] for start in (900, len(jpeg) // 2, len(jpeg) - 100)]


def traces_of(model, name):
    """Bytes that only this person has: their name, and pieces of their vectors and pictures."""
    with reading(model) as store:
        own = store.views_of(name)
        pictures = filter(None, (store.picture(view.id) for view in own))
        found = [piece for jpeg in pictures for piece in pieces(jpeg)]
    return [name.encode(), *(view.vector[:48] for view in own if view.vector), *found]


def left_of(traces, folder):
    content = all_bytes(folder)
    return [trace for trace in traces if trace in content]


def seen(history, name, model, *, person=None, jpeg=b"a face", at=None, **fields):
    """Save a visit as a device with this model reports it, and give it."""
    at = at or time.time() - 60
    person = person or (ids(model).get(name) if model.exists() else None)
    fields = {"state": "known" if name else "stranger", "cause": "gone"} | fields
    visit_id = first_id_at(at) | time.time_ns() % (1 << 20)
    visit = Visit(
        visit_id,
        "pi",
        "door",
        at,
        at,
        True,
        name=name,
        person=person,
        model_file=file_id(model),
        **fields,
    )
    create_history(history)
    with open_history(history) as database:
        save(database, [visit, Snapshot(visit.id, jpeg)])
    return visit


def visitors(history):
    """The visits' names, the oldest first."""
    with open_history(history) as database:
        return [row.name for row in reversed(search(database, Query(), 10_000))]
