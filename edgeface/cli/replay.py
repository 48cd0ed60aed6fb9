"""edgeface replay"""

import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from edgeface.cli.options import (
    AsJson,
    Bind,
    Config,
    Device,
    DeviceKeys,
    Insecure,
    OptionalModelPath,
    Provider,
)
from edgeface.cli.progress import progress_bar
from edgeface.errors import EdgefaceError, WrongCallError

Clip = Annotated[str, typer.Argument(metavar="[NAME=]CLIP", help="A recording, and its camera.")]
Expect = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Exit 1 unless the visits are those in FILE.")
]
WriteExpect = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write the visits seen, for a later --expect.")
]
Annotate = Annotated[
    Path | None, typer.Option(metavar="FILE.mp4", help="Save the clip with boxes and names.")
]


def replay(
    clip: Clip,
    model: OptionalModelPath = None,
    as_json: AsJson = False,
    expect: Expect = None,
    write_expect: WriteExpect = None,
    annotate: Annotate = None,
    config: Config = None,
    device: Device = None,
    provider: Provider = None,
    bind: Bind = None,
    keys: DeviceKeys = None,
    insecure: Insecure = False,
) -> None:
    """Put a recording through the live pipeline, as fast as it goes and the same every time."""
    from edgeface.apps import expectations, replay_check
    from edgeface.apps.replay import replay
    from edgeface.events import Left, Publisher, describe
    from edgeface.media.source import split_name

    if expect and write_expect:
        raise WrongCallError("--write-expect makes the file that --expect checks: give one of them")
    if (keys or insecure) and not bind:
        raise WrongCallError(
            "a replay publishes only with --bind: add it, or drop --keys and --insecure"
        )
    expected = expectations.read_expectations(expect) if expect else None
    tolerance_s = expectations.earlier_tolerance_s(write_expect) if write_expect else 0
    camera, path = split_name(clip)
    lefts: list[Left] = []
    with ExitStack() as stack:
        publisher = None
        if bind:
            publisher = stack.enter_context(
                Publisher(bind, keys=keys, insecure=insecure, lossless=True)
            )
        events = replay(
            path,
            model,
            camera=camera,
            config=config,
            device=device,
            provider=provider,
            annotate=annotate,
            progress=stack.enter_context(progress_bar("Replaying")),
        )
        for count, event in enumerate(stack.enter_context(closing(events))):
            if publisher:
                if count == 0:
                    print(f"Waiting for a subscriber on {publisher.address}", file=sys.stderr)
                publisher.send(event)
            if line := event.to_json() if as_json else event.type != "status" and describe(event):
                print(line)
            if isinstance(event, Left):
                lefts.append(event)
    seen = replay_check.visits_of(lefts)
    if write_expect:
        listed = replay_check.worth_listing(seen, tolerance_s)
        expectations.write_expectations(write_expect, listed, tolerance_s)
        print(
            f"Wrote {write_expect}. Check that it is right before relying on it.", file=sys.stderr
        )
    if expected:
        # With --json, standard output holds events and nothing else.
        verdicts = sys.stderr if as_json else sys.stdout
        if lines := replay_check.differences(expected, seen):
            print(*lines, sep="\n", file=verdicts, flush=True)
            raise EdgefaceError(
                f"{path} does not match {expect}: if the replay is right, use --write-expect"
            )
        print(f"{path} matches {expect}.", file=verdicts)
