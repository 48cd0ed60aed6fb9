import json
import os
import shlex
import shutil
import signal
import subprocess
import time

import psutil
import pytest
from manual import blocks
from wire import EDGEFACE, PATIENCE_S, until

from edgeface.cli.replay import replay
from edgeface.media.clip import DamagedClipError, read_clip
from edgeface.media.clip_writer import ClipWriter
from edgeface.recordings import pieces, search
from edgeface.recordings.workers import run_jobs


@pytest.fixture(scope="module")
def archive(tmp_path_factory, studio, grace_model):
    """The files that the docs speak of."""
    site = tmp_path_factory.mktemp("site")
    shutil.copy(grace_model, site / "site.onnx")
    monday = site / "recordings" / "monday"
    studio.film(monday / "door.mp4", (studio.wall, 10), (studio.grace, 12), (studio.wall, 5))
    studio.film(monday / "yard.MKV", (studio.eileen, 12))
    studio.film(site / "recordings" / "tuesday.mp4", (studio.grace, 8))
    studio.save(monday / "thumbnail.jpg", studio.grace)
    (monday / "._door.mp4").write_text("What macOS leaves on a memory card")
    return site


@pytest.fixture
def site(archive, monkeypatch):
    monkeypatch.chdir(archive)


def at_times(path, studio, scenes):
    """A clip of five frames a second from each (start, end, picture), and none between them."""
    with ClipWriter(path, 5) as writer:
        for start_s, end_s, bgr in scenes:
            for number in range(start_s * 5, end_s * 5):
                writer.write(studio.take(bgr, number), number / 5)
    return path


def found(clips, model, **options):
    listed = pieces.list_recordings(map(str, clips))
    results = list(search.search(listed, model, progress=lambda *_: None, **options))
    assert [result.error for result in results] == [None] * len(clips)
    return [
        (each.name or each.state, round(each.start_s), round(each.end_s))
        for result in results
        for each in result.appearances
    ]


def test_the_documented_search_prints_what_the_page_shows(site, cli):
    [line] = [block for block in blocks("replay.md", "sh") if "--person" in block]
    done = cli(*shlex.split(line)[1:])
    assert done.stdout in blocks("replay.md", "text")
    assert done.stderr.endswith("Grace appears in 2 of 3 recordings.\n")
    assert done.returncode == 0


def test_bad_files_are_reported_and_the_rest_are_searched(site, cli, studio, tmp_path):
    whole = studio.film(tmp_path / "cut.mkv", (studio.grace, 40)).read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) * 2 // 3])
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "bare").mkdir()
    yard = "recordings/monday/yard.MKV"
    clips = [tmp_path, tmp_path / "bare", "absent.mp4", f"yard={yard}", f"./{yard}"]
    done = cli("replay", *clips, "-m", "site.onnx", "--json")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["file"], row["state"], row["name"], row["from"]) for row in rows] == [
        (str(tmp_path / "cut.mkv"), "known", "Grace", 0),
        (yard, "stranger", None, 0),
    ]
    said = [line for line in done.stderr.splitlines() if line.startswith("edgeface:")]
    causes = ["cut off", "not a video", "holds no file", "absent.mp4", "4 could not be read"]
    assert all(cause in line for cause, line in zip(causes, said, strict=True))
    assert done.returncode == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--person", "grace"], "did you mean Grace"),
        (["--person", ""], "a name needs"),
        (["--annotate", "seen.mp4"], "take one file"),
    ],
)
def test_a_search_that_makes_no_sense_is_refused_at_once(site, command, options, message):
    done = command(replay, "recordings", "-m", "site.onnx", *options)
    assert message in str(done.exception)


def test_times_past_an_hour_are_printed_as_a_player_shows_them(site, command, studio, tmp_path):
    clip = at_times(tmp_path / "a.mp4", studio, [(0, 1, studio.wall), (3725, 3728, studio.grace)])
    done = command(replay, clip, "-m", "site.onnx", "--person", "Grace", "--jobs", 1)
    assert done.stdout == f"{clip}  1:02:05 to 1:02:07  Grace\n"


@pytest.mark.parametrize(("suffix", "processes"), [(".mp4", True), (".mkv", False)])
def test_a_recording_in_pieces_gives_what_it_gives_whole(
    studio, grace_model, tmp_path, monkeypatch, suffix, processes
):
    wall, grace, eileen = studio.wall, studio.grace, studio.eileen
    # Cut at 8, 16, 24 and 32 s: twice in a long visit, once in a stranger's, once in a short one.
    scenes = [(0, 5, wall), (5, 18, grace), (18, 21, wall), (21, 29, eileen), (29, 31, wall)]
    scenes += [(31, 33, grace), (33, 40, wall)]
    clip = at_times(tmp_path / f"long{suffix}", studio, scenes)
    whole = found([clip], grace_model)
    assert whole == [("Grace", 5, 18), ("stranger", 21, 29), ("Grace", 31, 33)]
    monkeypatch.setattr(pieces, "PIECE_S", 8.1)
    monkeypatch.setattr(search, "_WORTH_PROCESSES_S", 0 if processes else 600)
    assert len(pieces.list_recordings([str(clip)])[0].pieces) == 5
    assert found([clip], grace_model, workers=2) == whole


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_part_of_a_clip_has_the_frames_and_times_of_the_whole(studio, tmp_path, suffix):
    clip = studio.film(tmp_path / f"a{suffix}", (studio.grace[:96, :96], 300))

    def frames(*span_s):
        return [(each.time_s, int(each.picture.bgr().sum())) for each in read_clip(clip, *span_s)]

    whole = frames()
    assert frames(52.1, 55.1) == whole[261:276]
    assert frames(57.1) == whole[286:]


def test_a_part_beyond_a_cut_reports_the_damage(studio, tmp_path):
    clip = studio.film(tmp_path / "a.mkv", (studio.grace, 50))
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    with pytest.raises(DamagedClipError):
        list(read_clip(clip, 9))


def test_progress_is_told_though_each_job_is_quick():
    def work(job, report):
        time.sleep(0.02)
        report(1)
        return job

    told = []
    results = run_jobs(work, range(30), 1, processes=False, progress=told.append)
    assert list(results) == [*range(30)]
    assert told == sorted(told) and 0 < told[-1] <= 30


@pytest.mark.parametrize("ending", ["Ctrl-C", "kill"])
def test_no_worker_outlives_the_command(site, studio, tmp_path, ending):
    scenes = [(0, 20, studio.grace), (700, 701, studio.wall)]
    clip = at_times(tmp_path / "0.mp4", studio, scenes)
    for number in range(1, 100):
        os.link(clip, tmp_path / f"{number}.mp4")
    call = [*EDGEFACE, "replay", tmp_path, "-m", "site.onnx", "--jobs", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(call, **pipes, start_new_session=True) as process:
        assert "Grace" in process.stdout.readline()
        workers = psutil.Process(process.pid).children()
        os.killpg(process.pid, signal.SIGINT) if ending == "Ctrl-C" else process.kill()
        _, errors = process.communicate(timeout=PATIENCE_S)
    assert len(workers) >= 2 and "Traceback" not in errors
    until(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
