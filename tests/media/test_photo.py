import io
import struct
import subprocess
import sys
import warnings

import cv2
import numpy as np
import pillow_heif
import pytest
from pages import png_declaring
from PIL import Image, ImageOps
from PIL.ExifTags import Base as Tag

from edgeface.errors import EdgefaceError
from edgeface.media.photo import PhotoBytes, read_photo, read_reduced


@pytest.fixture(scope="module")
def portrait(grace):
    return Image.fromarray(grace[::2, ::2, ::-1])


def error_of(path, portrait, mode="RGB"):
    """The mean difference from the portrait, in grey levels."""
    expected = np.asarray(portrait.convert(mode).convert("RGB"))[..., ::-1]
    return np.abs(read_photo(path).bgr().astype(int) - expected).mean()


def save(image, path, kind, **options):
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(path, enc_params={"preset": "ultrafast"}, **options)
    else:
        image.save(path, kind, **options)


def tagged(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif.tobytes()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright_once(tmp_path, portrait, kind, orientation):
    # Orientations 6 and 8 undo each other, and each of the rest undoes itself.
    stored = portrait.copy()
    stored.getexif()[274] = {6: 8, 8: 6}.get(orientation, orientation)
    stored = Image.fromarray(np.asarray(ImageOps.exif_transpose(stored)))
    save(stored, tmp_path / "a", kind, exif=tagged(orientation))
    assert error_of(tmp_path / "a", portrait) < 8


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *[("JPEG", mode) for mode in ("RGB", "L", "CMYK")],
        *[("PNG", mode) for mode in ("RGB", "RGBA", "L", "LA", "P")],
        *[(kind, "RGB") for kind in ("HEIF", "WEBP", "BMP", "TIFF", "PPM", "JPEG2000", "MPO")],
        ("GIF", "P"),
        ("TIFF", "F"),
    ],
)
def test_a_photo_is_read_by_its_content(tmp_path, portrait, kind, mode):
    path = tmp_path / ("lies.PNG" if kind == "JPEG" else "lies.JPG")
    save(portrait.convert(mode), path, kind)
    assert error_of(path, portrait, mode) < 8


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("bits", [12, 16])
def test_deep_grey_is_scaled_and_not_clipped(tmp_path, portrait, kind, bits):
    levels = np.asarray(portrait.convert("L")) / 255 * (2**bits - 1)
    Image.fromarray(levels.round().astype(np.uint16)).save(tmp_path / "a", kind)
    assert error_of(tmp_path / "a", portrait, "L") == 0


def test_deep_colour_is_read(tmp_path, portrait):
    cv2.imwrite(str(tmp_path / "a.png"), np.asarray(portrait)[..., ::-1].astype(np.uint16) * 257)
    assert error_of(tmp_path / "a.png", portrait) == 0


def test_what_transparency_hides_stays_hidden(tmp_path, portrait):
    hidden = portrait.copy()
    hidden.putalpha(0)
    hidden.save(tmp_path / "a.png")
    assert np.ptp(read_photo(tmp_path / "a.png").bgr()) == 0


def test_broken_exif_does_not_spoil_the_photo(tmp_path, portrait):
    portrait.save(tmp_path / "a.webp", exif=b"Exif\0\0rubbish", lossless=True, method=0)
    assert error_of(tmp_path / "a.webp", portrait) == 0


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "BMP"])
def test_a_cut_off_file_is_named_as_such(tmp_path, portrait, kind):
    path = tmp_path / "half"
    save(portrait, path, kind)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(EdgefaceError, match="half is damaged or cut off"):
        read_photo(path)


@pytest.mark.parametrize(("side_px", "rows"), [(10_400, 1), (100, 99), (100, 0)])
def test_a_png_that_ends_properly_but_lacks_rows_is_cut_off(side_px, rows):
    assert read_reduced(PhotoBytes("a", png_declaring(100, 100, 100)), 100).picture.width == 100
    with pytest.raises(EdgefaceError, match="a is damaged or cut off"):
        read_reduced(PhotoBytes("a", png_declaring(side_px, side_px, rows)), 1000)


def jpeg_declaring(side_px, **options):
    Image.new("RGB", (257, 257)).save(file := io.BytesIO(), **{"format": "JPEG"} | options)
    small, large = (struct.pack(">BHH", 8, px, px) for px in (257, side_px))
    return file.getvalue().replace(small, large, 1)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_too_short_for_its_size_is_cut_off_and_a_blank_one_is_not(progressive):
    with pytest.raises(EdgefaceError, match="cut off"):
        read_reduced(PhotoBytes("a", jpeg_declaring(8000, progressive=progressive)), 1000)
    blank = io.BytesIO()
    Image.new("L", (4000, 4000)).save(blank, "JPEG", progressive=progressive, optimize=True)
    assert read_reduced(PhotoBytes("a", blank.getvalue()), 1000).picture.width == 1000


def test_an_uploaded_jpeg_has_the_limit_of_its_scans():
    together = b"\xff\xda\x00\x0c\x03\x01\x00\x02\x11\x03\x11"
    one_by_one = b"\xff\xda\x00\x08\x01\x01\x00"
    pair = {"format": "MPO", "save_all": True, "append_images": [Image.new("RGB", (8, 8))]}
    for content, limit in (
        (jpeg_declaring(16_000), 250),
        (jpeg_declaring(16_000, **pair), 250),
        (jpeg_declaring(9000, progressive=True), 65),
        (jpeg_declaring(9000).replace(together, one_by_one), 65),
    ):
        with pytest.raises(EdgefaceError, match=f"over the limit of {limit} mega"):
            read_reduced(PhotoBytes("a", content), 1000)


def test_a_small_tiff_with_huge_tiles_is_refused():
    # Pillow writes no tiles, so two other tags are given the numbers of a tile's sides.
    Image.new("RGB", (16, 16)).save(
        file := io.BytesIO(), "TIFF", tiffinfo={500: 16_000, 501: 16_000}
    )
    content = file.getvalue()
    for stand_in, tag in ((500, Tag.TileWidth), (501, Tag.TileLength)):
        content = content.replace(struct.pack("<HH", stand_in, 3), struct.pack("<HH", tag, 3))
    with pytest.raises(EdgefaceError, match="16000x16000, over the limit of 50 mega"):
        read_reduced(PhotoBytes("a", content), 1000)


@pytest.mark.parametrize("content", [b"", b"hello", b"%!PS-Adobe-3.0 EPSF-3.0\n"])
def test_other_content_is_no_photo(tmp_path, content):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(EdgefaceError, match="is not a photo"):
        read_photo(tmp_path / "a.jpg")


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(EdgefaceError, match=r"absent.*No such file"):
        read_photo(tmp_path / "absent")
    with pytest.raises(EdgefaceError, match="is a folder: give its photos"):
        read_photo(tmp_path)


@pytest.mark.parametrize("size", [(15_800, 15_800), (33_000, 10)])
def test_a_size_past_the_limit_is_refused_from_the_header_alone(tmp_path, size):
    (tmp_path / "a").write_bytes(png_declaring(*size, rows=1))
    with pytest.raises(EdgefaceError, match=f"{size[0]}x{size[1]}, over the limit of 110 mega"):
        read_photo(tmp_path / "a")


def test_a_200_megapixel_photo_is_read_small_and_without_a_warning(tmp_path):
    Image.new("L", (16_320, 12_240), 90).save(tmp_path / "a.jpg")
    with warnings.catch_warnings(action="error"):
        photo = read_reduced(tmp_path / "a.jpg", 1000)
    assert (photo.picture.width, photo.picture.height, photo.scale) == (1020, 765, 16)
    assert photo.picture.luma.mean() == 90


@pytest.mark.parametrize(
    ("progressive", "side_px", "limit"), [(False, 16_000, 250), (True, 11_000, 110)]
)
def test_a_jpeg_has_the_limit_of_its_kind(tmp_path, progressive, side_px, limit):
    (tmp_path / "a.jpg").write_bytes(jpeg_declaring(side_px, progressive=progressive))
    with pytest.raises(EdgefaceError, match=f"over the limit of {limit} mega"):
        read_photo(tmp_path / "a.jpg")


@pytest.mark.parametrize("mode", ["RGBA", "P", "LA"])
def test_a_photo_that_is_converted_in_strips_has_no_seams(tmp_path, portrait, mode):
    large = portrait.resize((1001, 1203)).convert(mode)
    large.save(tmp_path / "a.png", compress_level=0)
    expected = np.asarray(large.convert("RGB").reduce(4))[..., ::-1]
    assert np.array_equal(read_reduced(tmp_path / "a.png", 300).picture.bgr(), expected)


# Reads a photo with only so many more megabytes to be had.
READ_WITHIN = """
import resource, sys, psutil
from edgeface.media.photo import read_photo
most = psutil.Process().memory_info().vms + int(sys.argv[2]) * 10**6
resource.setrlimit(resource.RLIMIT_AS, (most, most))
print(read_photo(sys.argv[1]).width)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_100_megapixel_photo_is_read_in_700_mb_and_a_lack_of_memory_is_no_damage(tmp_path):
    Image.new("RGBA", (10_000, 10_000), "white").save(tmp_path / "a.png", compress_level=1)
    command = [sys.executable, "-c", READ_WITHIN, tmp_path / "a.png"]
    ample, scant = (
        subprocess.run([*command, mb], capture_output=True, text=True) for mb in ("700", "100")
    )
    assert ample.stdout == "5000\n"
    assert "not enough memory" in scant.stderr.splitlines()[-1]
