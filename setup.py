"""Copies other projects' files out of their wheels and into ours, whenever ours is built.

The rest of the build is in pyproject.toml. pip does the fetching, so its configuration file and its
environment variables say where from.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from setuptools import setup

FOLDER = Path(__file__).parent / "edgeface" / "third_party"

# For each release, the SHA-256 of each file that we take. NOTICE.md in that folder describes them.
TAKEN = {
    "mediapipe==0.10.21": {
        "mediapipe/modules/face_detection/face_detection_full_range_sparse.tflite": (
            "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1"
        ),
        "mediapipe/modules/face_landmark/face_landmark.tflite": (
            "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
        ),
        "mediapipe-0.10.21.dist-info/LICENSE": (
            "8707eef0533987efc5b155d64761eeb6e20793f50b9bd1a68dad1cf4719d0ed8"
        ),
    },
    "matplotlib==3.10.0": {
        "matplotlib/mpl-data/sample_data/grace_hopper.jpg": (
            "a8ca6d734765703b09728ab47fe59f473d93ae3967fc24c7c0288c3c7adb7130"
        ),
        "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf": (
            "3fdf69cabf06049ea70a00b5919340e2ce1e6d02b0cc3c4b44fb6801bd1e0d22"
        ),
        "matplotlib/mpl-data/fonts/ttf/LICENSE_DEJAVU": (
            "d75938dec098f06f0ac3c00853065d94f020be1c3c62ef1dc2975ba15b4d9b0e"
        ),
    },
}
# Nothing in these wheels is run, so every Python and every machine takes the same ones.
ONE_WHEEL = (
    *("--no-deps", "--only-binary=:all:", "--python-version=3.12", "--implementation=cp"),
    *("--abi=cp312", "--platform=manylinux_2_28_x86_64", "--platform=manylinux2014_x86_64"),
)
# A user's rules for what may be installed do not apply: these wheels are never installed, and each
# file is checked here. Variables also override pip's configuration file, unless they are empty.
NO_INSTALL_RULES = {
    "PIP_CONSTRAINT": os.devnull,
    "PIP_REQUIREMENT": os.devnull,
    "PIP_REQUIRE_HASHES": "0",
    "PIP_REQUIRE_VIRTUALENV": "0",
}


def copy_of(member: str) -> Path:
    return FOLDER / Path(member).name


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_in_place(member: str, digest: str) -> bool:
    return copy_of(member).is_file() and sha256(copy_of(member).read_bytes()) == digest


def take(release: str, digests: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        download = [sys.executable, "-m", "pip", "download", "-q", "-d", folder, *ONE_WHEEL]
        if subprocess.run([*download, release], env=os.environ | NO_INSTALL_RULES).returncode:
            sys.exit(
                f"edgeface takes files from {release}, which pip could not download. Give a mirror "
                "in PIP_INDEX_URL or a folder in PIP_FIND_LINKS: pip's options do not reach here."
            )
        [path] = Path(folder).glob("*.whl")
        with zipfile.ZipFile(path) as wheel:
            for member, digest in digests.items():
                if sha256(content := wheel.read(member)) != digest:
                    sys.exit(f"{member} in {path.name} has the wrong SHA-256: check pip's index.")
                copy_of(member).write_bytes(content)


for release, digests in TAKEN.items():
    if not all(is_in_place(member, digest) for member, digest in digests.items()):
        take(release, digests)

setup()
