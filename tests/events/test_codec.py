import json
from contextlib import suppress

import cv2
import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgeface
from edgeface.events import (
    Arrived,
    BadMessageError,
    Faces,
    Identified,
    Left,
    Status,
    Stranger,
    TrackedFace,
    describe,
    event_schema,
    parse_event,
)
from edgeface.events.codec import decode, encode
from edgeface.events.site import Site
from edgeface.model.metadata import MAX_NAME_LENGTH
from tools.event_schema import SCHEMA_FILE
from tools.support.simulated import SimulatedCamera

VALIDATOR = jsonschema.Draft202012Validator(json.loads(SCHEMA_FILE.read_text()))

numbers = st.floats(allow_nan=False, allow_infinity=False)
counts = st.integers(0, 2**63)
texts = st.text(max_size=12)
labels = st.text("abXY09_-", min_size=1, max_size=6)
faces = st.builds(
    TrackedFace,
    state=st.sampled_from(["known", "stranger", "unsure"]),
    box=st.tuples(*[st.integers(-9000, 9000)] * 4),
    track=counts,
    since=numbers,
    name=st.none() | texts,
    person=st.none() | labels,
    score=st.none() | numbers,
    reason=st.none() | texts,
    eyes=st.tuples(st.tuples(numbers, numbers), st.tuples(numbers, numbers)),
)
crowds = st.lists(faces, max_size=2).map(tuple)
common = {"device": labels, "camera": labels, "seq": counts, "time": numbers}
common |= {"boot": texts, "frame": counts, "live": st.booleans()}
health = {"online": st.booleans(), "reason": st.none() | texts, "fps": numbers, "dropped": counts}
events = st.one_of(
    st.builds(Arrived, **common, face=faces, replaces=st.none() | counts),
    st.builds(Identified, **common, face=faces),
    st.builds(Stranger, **common, face=faces),
    st.builds(Left, **common, face=faces, duration=numbers, cause=texts),
    st.builds(Faces, **common, faces=crowds, width=counts, height=counts),
    st.builds(
        Status,
        **common,
        **health,
        faces=crowds,
        seqs=st.dictionaries(texts, counts, max_size=2),
        model=texts,
    ),
)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts | st.just(10**400),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=60)
@given(events)
def test_any_event_survives_the_wire_fits_the_schema_and_prints_as_one_line(event):
    topic, body = encode(event)
    assert decode([topic, body]) == event
    assert topic.decode().split("/") == ["edgeface", event.type, event.camera, ""]
    VALIDATOR.validate(json.loads(body))
    line = describe(event) or "quiet"
    assert len(line.splitlines()) == 1
    assert "\x1b" not in line


@settings(max_examples=200)
@given(st.data(), any_json)
def test_a_damaged_event_is_refused_or_harmless(data, value):
    camera = SimulatedCamera()
    event = data.draw(st.sampled_from([*camera.visit(1, "Ada"), camera.status()]))
    fields = json.loads(event.to_json())
    part = data.draw(st.sampled_from([fields, fields.get("face", fields)]))
    part[data.draw(st.sampled_from(sorted(part)))] = value
    with suppress(BadMessageError):
        if parsed := parse_event(json.dumps(fields)):
            assert parse_event(parsed.to_json()) == parsed
            describe(parsed)
            assert all(0 <= visit.id < 2**63 for visit in Site().apply("here", parsed, 1e9))


@given(
    st.sampled_from([b"edgeface/left/door/", b"edgeface-image/preview/door/", b""]),
    st.lists(st.binary(max_size=20), max_size=3),
)
def test_noise_is_never_taken_for_a_message(topic, rest):
    with pytest.raises(BadMessageError):
        decode([topic, *rest])


def test_no_text_or_list_in_an_event_is_without_a_limit():
    limits = {"string": "maxLength", "array": "maxItems", "object": "maxProperties"}
    for record in event_schema()["$defs"].values():
        for name, field in record["properties"].items():
            for form in field.get("anyOf", [field]):
                if form.get("type") in limits:
                    assert form.keys() & {limits[form["type"]], "const", "enum"}, name


def test_the_longest_name_that_a_model_takes_fits_and_a_huge_one_is_refused():
    camera = SimulatedCamera("c" * 255)
    fits, huge = (camera.visit(1, "é" * length)[1] for length in (MAX_NAME_LENGTH, 5_000_000))
    assert decode(encode(fits)) == fits
    with pytest.raises(BadMessageError, match=r"name: .* at most 255 characters$"):
        decode(encode(huge))


def test_a_long_error_is_cut_and_does_not_cost_the_device_its_status():
    status = SimulatedCamera().status("x" * 70_000, model_error="y" * 70_000)
    assert (status.reason, status.model_error) == ("x" * 1000, "y" * 1000)


def test_a_camera_name_too_long_to_send_is_refused_at_the_start(grace_model):
    with pytest.raises(edgeface.EdgefaceError, match="cannot name a camera"):
        edgeface.Pipeline(grace_model, "c" * 256)


def test_what_a_newer_device_adds_is_passed_over():
    event = SimulatedCamera().arrive(1)
    fields = json.loads(event.to_json()) | {"mood": "fine"}
    fields["face"] |= {"reason": "masked", "hat": True}
    assert parse_event(json.dumps(fields)).face.reason == "masked"
    assert parse_event(json.dumps(fields | {"type": "waved"})) is None
    VALIDATOR.validate(fields)


def test_the_committed_schema_is_current():
    assert VALIDATOR.schema == event_schema(), "run: python -m tools.event_schema"
    VALIDATOR.check_schema(VALIDATOR.schema)


def test_the_schema_refuses_an_event_that_lacks_a_field():
    fields = json.loads(SimulatedCamera().arrive(1).to_json())
    for missing in fields:
        assert not VALIDATOR.is_valid({key: fields[key] for key in fields.keys() - {missing}})


def test_every_type_of_event_from_the_real_pipeline_fits_the_schema(grace_model, grace, eileen):
    sent = []
    with edgeface.Pipeline(edgeface.Model.open(grace_model)) as pipeline:
        for start, portrait in enumerate((grace, cv2.resize(eileen, None, fx=1.5, fy=1.5))):
            for frame in range(30):
                sent += pipeline.process(portrait, 4 * start + frame / 10)
            sent += [pipeline.status(4 * start + 3, online=True), *pipeline.flush()]
    for event in sent:
        VALIDATOR.validate(json.loads(event.to_json()))
    assert {type(event) for event in sent} == {Arrived, Identified, Stranger, Left, Faces, Status}
