import os
import subprocess
import sys
import tomllib
import zipfile

import pytest
from manual import ROOT

# Makes these modules look absent, as they are in a smaller install.
WITHOUT = (
    "import sys; sys.modules.update(dict.fromkeys({})); import edgeface.cli; edgeface.cli.main()"
)


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())


def without(modules, *arguments):
    command = [sys.executable, "-c", WITHOUT.format(modules), *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_subscriber_install_asks_for_the_same_versions_as_the_full_one():
    full, small = project(ROOT)["project"], project(ROOT / "subscriber")["project"]
    extras = full["optional-dependencies"]
    assert {*small["dependencies"]} <= {
        *full["dependencies"],
        *extras["dashboard"],
        *extras["mqtt"],
    }
    assert all(small[key] == full[key] for key in ("name", "requires-python", "scripts"))


def test_every_package_goes_into_the_wheel():
    folders = [path.parent.relative_to(ROOT) for path in ROOT.glob("edgeface/**/__init__.py")]
    listed = project(ROOT)["tool"]["setuptools"]["packages"]
    assert {".".join(folder.parts) for folder in folders} == {*listed} - {"edgeface.models"}


@pytest.mark.parametrize("call", ["demo", "replay a.mp4", "identify a.jpg -m m", "forget A -m m"])
def test_a_command_that_needs_the_full_install_says_so(call):
    done = without(["numpy", "cv2", "av", "onnx", "onnxruntime", "PIL"], *call.split())
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "needs the full install" in done.stderr


def test_a_plot_without_matplotlib_names_the_extra(tmp_path):
    done = without(["matplotlib"], "evaluate", tmp_path, "-m", "m", "--plot", tmp_path / "a.png")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert '".[plot]"' in done.stderr


def test_the_build_refuses_a_wheel_whose_network_is_another(tmp_path):
    pytest.importorskip("pip")
    (tmp_path / "setup.py").write_bytes((ROOT / "setup.py").read_bytes())
    (tmp_path / "setuptools.py").write_text("setup = print")
    (taken := tmp_path / "edgeface" / "third_party").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "mediapipe-0.10.21-py3-none-any.whl", "w") as wheel:
        about = "mediapipe-0.10.21.dist-info"
        wheel.writestr(
            f"{about}/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21"
        )
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any")
        network = "mediapipe/modules/face_detection/face_detection_full_range_sparse.tflite"
        wheel.writestr(network, "another network")
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path), "PIP_CONFIG_FILE": os.devnull}
    command = [sys.executable, tmp_path / "setup.py"]
    done = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
    assert done.returncode == 1 and "has the wrong SHA-256" in done.stderr
    assert not list(taken.iterdir())
