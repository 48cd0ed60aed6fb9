"""What a device says, and how it travels. Loads no vision library."""

from edgeface.events.address import DEFAULT_ADDRESS
from edgeface.events.codec import BadMessageError, event_schema, parse_event
from edgeface.events.images import Image, ImageHeader
from edgeface.events.link import Message
from edgeface.events.notices import Back, Gap, Notice, Restart, Silent
from edgeface.events.publisher import Publisher
from edgeface.events.subscriber import Subscriber
from edgeface.events.text import describe
from edgeface.events.types import (
    Arrived,
    Event,
    Face,
    Faces,
    Identified,
    Left,
    Status,
    Stranger,
    TrackedFace,
)

__all__ = [
    "DEFAULT_ADDRESS",
    "Arrived",
    "Back",
    "BadMessageError",
    "Event",
    "Face",
    "Faces",
    "Gap",
    "Identified",
    "Image",
    "ImageHeader",
    "Left",
    "Message",
    "Notice",
    "Publisher",
    "Restart",
    "Silent",
    "Status",
    "Stranger",
    "Subscriber",
    "TrackedFace",
    "describe",
    "event_schema",
    "parse_event",
]
