"""Making a picture smaller by averaging blocks of pixels."""

import cv2

from edgeface.arrays import Pixels


def power_of_two_below(limit: float) -> int:
    """The largest block, up to this size, that `shrink` handles by halving alone."""
    return 1 << max(int(limit).bit_length() - 1, 0)


def shrink(image: Pixels, block: int) -> Pixels:
    """The means of square blocks. OpenCV is fastest when they divide the image, and at halving."""
    if block == 1:
        return image
    if block > 2 and block % 2 == 0:
        return shrink(shrink(image, 2), block // 2)
    rows, columns = image.shape[0] // block, image.shape[1] // block
    whole_blocks = image[: rows * block, : columns * block]
    return cv2.resize(whole_blocks, (columns, rows), interpolation=cv2.INTER_AREA)
