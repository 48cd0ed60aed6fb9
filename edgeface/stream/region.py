"""A camera's region of interest."""

from edgeface.media.frame import Window

# Left, top, right and bottom, as shares of the frame's width and height.
Shares = tuple[float, float, float, float]

REGION_RULE = (
    "must be [left, top, right, bottom] as shares of the frame from 0 to 1, "
    "such as [0.25, 0, 0.75, 1]"
)


def is_region(given: object) -> bool:
    if not isinstance(given, list | tuple) or len(given) != 4:
        return False
    if any(isinstance(share, bool) or not isinstance(share, int | float) for share in given):
        return False
    left, top, right, bottom = given
    return bool(0 <= left < right <= 1 and 0 <= top < bottom <= 1)


def window_of(region: Shares, width: int, height: int) -> Window:
    """Never empty, however small the region."""
    sides = (width, height) * 2
    left, top, right, bottom = (int(share * px) for share, px in zip(region, sides, strict=True))
    return Window(left, top, max(right, left + 1), max(bottom, top + 1))
