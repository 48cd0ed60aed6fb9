"""A face recogniser for small devices that stays right in bad light.

Each name is imported on first use, so a subscriber never loads the vision libraries.
"""

import importlib
from typing import TYPE_CHECKING, Any

from edgeface.errors import EdgefaceError, WrongCallError

if TYPE_CHECKING:
    from edgeface.apps.enrolment import enroll, forget
    from edgeface.apps.identify import identify
    from edgeface.model.model import Model
    from edgeface.stream.pipeline import Pipeline
    from edgeface.training.train import train

_HOMES = {
    "Model": "model.model",
    "Pipeline": "stream.pipeline",
    "enroll": "apps.enrolment",
    "forget": "apps.enrolment",
    "identify": "apps.identify",
    "train": "training.train",
}

__all__ = [
    "EdgefaceError",
    "Model",
    "Pipeline",
    "WrongCallError",
    "enroll",
    "forget",
    "identify",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'edgeface' has no attribute {name!r}")
    return getattr(importlib.import_module(f"edgeface.{_HOMES[name]}"), name)
