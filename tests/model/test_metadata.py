"""Properties of the model file, on the tiny encoder of the frozen format-1 model."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.model.metadata import FORMAT, clean_name, digest
from edgeface.model.model import Model
from edgeface.model.model_file import export, unpack
from edgeface.model.normalisation import Normalisation
from edgeface.model.view_set import ViewSet
from edgeface.people.gallery import Gallery
from edgeface.people.lookalikes import lookalikes
from edgeface.text import printable

TINY = (Path(__file__).parents[1] / "released" / "model-1.onnx").read_bytes()
ENCODER = unpack(TINY, "tiny").encoder


def is_name(text):
    try:
        return bool(clean_name(text))
    except WrongCallError:
        return False


names = (
    st.text(st.characters(exclude_categories=["Cc"]), min_size=1).filter(is_name).map(clean_name)
)
view_sets = st.builds(
    lambda seed, poorness: ViewSet.of(
        np.random.default_rng(seed).standard_normal((len(poorness), 8), np.float32), poorness
    ),
    st.integers(0, 99),
    st.lists(st.floats(0, 2), min_size=1, max_size=3),
)
galleries = st.builds(
    Gallery,
    encoder=st.just(ENCODER),
    folder=st.dictionaries(names | st.just("Ada"), view_sets, max_size=4),
    rejected=st.dictionaries(st.just("Ada"), view_sets),
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=4,
)


def resealed(**fields):
    """The tiny model with other metadata, under a digest that is right for it."""
    model = onnx.load_model_from_string(TINY)
    entry = model.metadata_props[0]
    entry.value = json.dumps(json.loads(entry.value) | fields)
    content = model.SerializeToString()
    return content[:-64] + digest(content).encode()


@settings(max_examples=40)
@given(galleries)
def test_any_gallery_survives_the_file(gallery):
    contents = gallery.contents()
    content = export(contents)
    assert Model(content).metadata == contents.metadata
    assert Model(content).names == sorted(gallery.folder)
    assert export(unpack(content, "it")) == content


@given(st.text(st.characters(), max_size=20))
def test_a_name_is_refused_or_is_clean_text(text):
    if is_name(text):
        name = clean_name(text)
        assert name == clean_name(name) == clean_name(unicodedata.normalize("NFD", text))
        assert printable(name) == name
    assert len(printable(text).encode().decode().splitlines()) <= 1


@given(st.integers(0, len(TINY) - 1), st.integers(1, 255), st.booleans())
def test_any_damage_is_noticed(place, bits, cut_off):
    rest = b"" if cut_off else bytes([TINY[place] ^ bits]) + TINY[place + 1 :]
    for read in (Model, lambda content: unpack(content, "the model")):
        with pytest.raises(EdgefaceError, match="the model"):
            read(TINY[:place] + rest)


@given(
    st.sampled_from(["format", "encoder", "people", "retired", "saved", "strangers"]), json_values
)
def test_odd_metadata_is_refused_or_the_model_works(field, value):
    try:
        model = Model(resealed(**{field: value}))
    except EdgefaceError:
        return
    _, scores = model.run(np.ones((1, 12, 10), np.float32))
    assert scores.shape == (1, len(model.people))


def test_a_newer_format_is_refused_with_the_reason():
    content = resealed(format=FORMAT + 1, encoder="of a shape unknown today")
    for read in (Model, lambda content: unpack(content, "the model")):
        with pytest.raises(EdgefaceError, match=f"newer model format {FORMAT + 1}.*upgrade"):
            read(content)


def test_one_person_under_two_names_is_found_in_a_large_gallery():
    info = ENCODER.info.model_copy(update={"dimensions": 256, "normalisation": Normalisation()})
    sums = np.random.default_rng(0).standard_normal((1500, 256), np.float32)
    sums[1400], sums[601] = sums[3], sums[600]
    folder = {f"{row:04}": ViewSet.of(total[None]) for row, total in enumerate(sums)}
    contents = Gallery(type(ENCODER)(ENCODER.graph, info), folder).contents()
    assert [note.text[7:20] for note in lookalikes(contents)] == ["0003 and 1400", "0600 and 0601"]
    assert [note.text[7:20] for note in lookalikes(contents, "1400")] == ["0003 and 1400"]
