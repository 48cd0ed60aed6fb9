import shlex
import sys
from pathlib import Path

import pytest

from edgeface import cli

EXAMPLE = Path(__file__).parents[2] / "examples" / "people.sh"


def test_the_example_runs(photos, studio, tmp_path, monkeypatch, capsys):
    """Each line runs in this process, which spares loading the libraries six times."""
    studio.save(tmp_path / "visitor.jpg", studio.eileen)
    studio.save(tmp_path / "probes" / "Grace.jpg", studio.take(studio.grace, 1))
    studio.save(tmp_path / "probes" / "Ada Visitor.jpg", studio.eileen)
    monkeypatch.setattr(cli, "_set_up_process", lambda: None)
    monkeypatch.chdir(tmp_path)
    for line in EXAMPLE.read_text().splitlines():
        if line.startswith("edgeface "):
            monkeypatch.setattr(sys, "argv", shlex.split(line))
            with pytest.raises(SystemExit) as ended:
                cli.main()
            assert not ended.value.code
    printed = capsys.readouterr().out
    assert '"name": "Ada Visitor"' in printed
    assert "Named         100.0% (1 of 1" in printed
    assert "Misnamed      0.0% (0 of 2" in printed
    assert [entry.name for entry in photos.iterdir()] == ["Grace"]
