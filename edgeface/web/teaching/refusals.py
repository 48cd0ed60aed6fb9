"""`enroll`'s refusals of a photo, for those who have no command line to add an option to."""

from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException

from edgeface.people.misfiled import FORCE_HINT
from edgeface.people.report import Note, UnusablePhotosError

# The statuses of a photo that may be someone else's, which can be forced, and of one that cannot.
DOUBTFUL, UNUSABLE = 409, 422


def in_page_words(note: Note) -> str:
    return note.text.removesuffix(FORCE_HINT)


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except UnusablePhotosError as error:
        notes = error.report.notes
        status = DOUBTFUL if any(note.kind == "doubtful_photo" for note in notes) else UNUSABLE
        reasons = (in_page_words(note).partition(": ")[2] for note in notes)
        raise HTTPException(status, "\n".join(reasons)) from None
