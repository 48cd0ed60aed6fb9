import os
import stat

import pytest

from edgeface.errors import EdgefaceError
from edgeface.files import write_private


def test_a_replaced_file_is_for_its_owner_only(tmp_path):
    path = tmp_path / "secret"
    path.write_bytes(b"old")
    path.chmod(0o644)
    write_private(path, b"new")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o600)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can replace another user's file")
def test_a_file_replaced_by_root_keeps_its_owner(tmp_path):
    path = tmp_path / "secret"
    path.write_bytes(b"old")
    os.chown(path, 1234, 5678)
    write_private(path, b"new")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "link").symlink_to("store/real")
    write_private(tmp_path / "link", b"first")
    write_private(tmp_path / "link", b"second")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "store" / "real").read_bytes() == b"second"


def test_what_is_no_ordinary_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(EdgefaceError, match="not an ordinary file"):
        write_private(tmp_path / "pipe", b"new")
    assert (tmp_path / "pipe").is_fifo()
