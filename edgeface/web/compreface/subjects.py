"""Which of a model's names a subject stands for. CompreFace's subjects ignore case."""

from collections.abc import Iterable

from edgeface.model.metadata import clean_name
from edgeface.people.gallery import Gallery


def new_name(typed: str) -> str:
    """With plain spaces, since a no-break space looks like one and cannot be typed again."""
    return " ".join(clean_name(typed).split())


def spellings(typed: str, gallery: Gallery) -> list[str]:
    """A model may hold one subject under several names. The one to show comes first."""
    key = _key(clean_name(typed))
    return [name for name in _by_preference(gallery) if _key(name) == key]


def one_name_each(names: Iterable[str], gallery: Gallery) -> list[str]:
    """These names, without the further spellings of a subject."""
    shown = {_key(name): name for name in reversed(_by_preference(gallery))}
    return [name for name in names if shown[_key(name)] == name]


def _by_preference(gallery: Gallery) -> list[str]:
    return [*dict.fromkeys([*gallery.names, *sorted(gallery.viewless)])]


def _key(name: str) -> str:
    return " ".join(name.casefold().split())
