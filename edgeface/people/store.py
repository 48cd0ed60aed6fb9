"""Reading and replacing a model file that others may be changing at the same time."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from edgeface.errors import EdgefaceError
from edgeface.files import remove_unfinished, write_private
from edgeface.model.model import read_model_file
from edgeface.model.model_file import ModelFile, export, unpack
from edgeface.people.gallery import Gallery, check_changeable

# Writers hold the lock only to merge and write, which takes seconds for the largest model.
_LOCK_TIMEOUT_S = 60


def read_earlier(path: Path) -> ModelFile | None:
    """The model at this path. Any other file raises an error, so that it is never overwritten."""
    folder = next((up for up in Path(os.path.realpath(path)).parents if up.exists()), path)
    # Said now, rather than after every photo has been read.
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise EdgefaceError(f"cannot write in {folder}: check the path and its permissions")
    if not path.exists():
        return None
    if not path.is_file():
        raise EdgefaceError(f"{path} is not an ordinary file: give a path such as site.onnx")
    content = read_model_file(path)
    return unpack(content, str(path)) if content else None


@contextmanager
def changing(path: Path) -> Iterator[ModelFile | None]:
    """The model as it is now. No other writer changes it until the block ends."""
    target = Path(os.path.realpath(path))
    with ExitStack() as held:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            # The empty lock file is open to all, or a run under sudo would shut its owner out.
            lock = FileLock(target.with_name(f".{target.name}.lock"), _LOCK_TIMEOUT_S, mode=0o666)
            held.enter_context(lock)
        except Timeout as error:
            raise EdgefaceError(
                f"another edgeface has been changing {path} for {_LOCK_TIMEOUT_S} s: "
                "let it finish or stop it, then try again"
            ) from error
        except OSError as error:
            raise EdgefaceError(
                f"cannot write in {target.parent} ({error.strerror}): "
                "check the free space and the permissions"
            ) from error
        remove_unfinished(target)
        yield read_earlier(path)


@contextmanager
def changing_gallery(path: Path) -> Iterator[Gallery]:
    """Likewise, for a model that must exist and whose people can be changed one by one."""
    with changing(path) as latest:
        if latest is None:
            raise no_model(path)
        check_changeable(gallery := Gallery.of(latest), path)
        yield gallery


def no_model(path: Path) -> EdgefaceError:
    return EdgefaceError(f"there is no model at {path}: check the path")


def write_model(path: Path, contents: ModelFile) -> None:
    write_private(path, export(contents))
