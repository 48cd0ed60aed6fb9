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
from edgeface.cli.search import print_search
from edgeface.errors import EdgefaceError, WrongCallError

Clips = Annotated[
    list[str],
    typer.Argument(metavar="[NAME=]CLIP...", help="Recordings or folders, and their cameras."),
]
Person = Annotated[
    str | None, typer.Option(metavar="NAME", help="List where this person appears, and no more.")
]
Jobs = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=60, help="Cores for a search. [default: all, up to 16]"),
]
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
    clips: Clips,
    model: OptionalModelPath = None,
    person: Person = None,
    jobs: Jobs = None,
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
    """Put a recording through the live pipeline, or search many for who appears when."""
    from edgeface.events import Left, Publisher, describe
    from edgeface.media.source import split_name
    from edgeface.recordings import expectations, replay_check
    from edgeface.recordings.pieces import list_recordings
    from edgeface.recordings.replay import replay
    from edgeface.recordings.search import search

    if expect and write_expect:
        raise WrongCallError("--write-expect makes the file that --expect checks: give one of them")
    if (keys or insecure) and not bind:
        raise WrongCallError(
            "a replay publishes only with --bind: add it, or drop --keys and --insecure"
        )
    camera, path = split_name(clips[0])
    if len(clips) > 1 or person is not None or Path(path).is_dir() or Path(clips[0]).is_dir():
        if expect or write_expect or annotate or bind:
            raise WrongCallError(
                "--expect, --write-expect, --annotate and --bind take one file, and no --person"
            )
        with progress_bar("Searching") as progress:
            results = search(
                list_recordings(clips),
                model,
                person=person,
                config=config,
                provider=provider,
                workers=jobs,
                progress=progress,
            )
            with closing(results):
                print_search(results, person, as_json=as_json)
        return
    expected = expectations.read_expectations(expect) if expect else None
    tolerance_s = expectations.earlier_tolerance_s(write_expect) if write_expect else 0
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
