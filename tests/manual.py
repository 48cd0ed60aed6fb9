"""The examples in the docs, for the tests that run them."""

import re
import shlex
from pathlib import Path

from wire import EDGEFACE

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(page, stand_ins):
    """A page's commands, with each word that names a host or a camera swapped for one of ours."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    swaps = {"edgeface": EDGEFACE} | {word: (ours,) for word, ours in stand_ins.items()}
    return [
        [part for word in shlex.split(line, comments=True) for part in swaps.get(word, [word])]
        for line in lines
    ]
