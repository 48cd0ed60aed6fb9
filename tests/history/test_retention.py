"""The real recorder and file, on a box whose clock the test sets."""

import threading
from types import SimpleNamespace

import pytest
from wire import until

from edgeface.events.site import Visit, first_id_at
from edgeface.history import recorder
from edgeface.history.database import create_history, open_history
from edgeface.history.search import Query, search

DAY, TODAY = 86_400, 1.8e9


@pytest.fixture
def box(tmp_path, monkeypatch):
    """Keeps visits for 30 days. Day 0 is today."""
    box = SimpleNamespace(day=0, path=tmp_path / "history.sqlite")
    monkeypatch.setattr("time.time", lambda: TODAY + box.day * DAY)
    monkeypatch.setattr(recorder, "WRITE_S", 0.001)
    return box


def visit(box, name=None):
    at = TODAY + box.day * DAY
    return Visit(first_id_at(at), "pi", "door", at, at, True, name=name, cause="gone")


def names(box):
    with open_history(box.path) as database:
        return {row.name for row in search(database, Query(), 1000)} - {None}


def start(box, day, name=None, retention_days=30):
    """Run the dashboard once on that day, with one visit, and give the names left after it."""
    box.day, stop = day, threading.Event()
    create_history(box.path)
    writer = recorder.Recorder(box.path, retention_days)
    writer.add([visit(box, name)])
    stop.set()
    writer.run(stop)
    return names(box)


def last_days(box, days):
    """With a start on each of these days, the last one on which each name was still there."""
    return {name: day for day in days for name in start(box, day)}


@pytest.fixture
def used(box):
    """Old came 25.5 days ago and New half a day ago."""
    start(box, -25.5, "Old")
    last_days(box, range(-25, 0, 2))
    start(box, -0.5, "New")
    return box


def test_a_box_that_is_off_each_night_or_weekend_expires_on_time_and_in_silence(used, caplog):
    assert last_days(used, [0, 1, 4, 5, *range(6, 33)]) == {"Old": 4, "New": 29}
    assert not caplog.records


@pytest.mark.parametrize("error_days", [365, 10, -10, -45, -20_000])
def test_one_start_with_a_wrong_clock_is_said_and_moves_nobodys_expiry(used, caplog, error_days):
    assert start(used, error_days, "Misdated") == {"Old", "New", "Misdated"}
    assert ("days later" if error_days > 0 else "days earlier") in caplog.text
    last = last_days(used, [day + 0.25 for day in range(33)])
    assert (last["Old"], last["New"]) == (4.25, 29.25)
    # To the history, a clock that was some weeks behind was right, and the box then off.
    assert last["Misdated"] == {-10: 19.25, -45: 1.25}.get(error_days, 30.25)


def test_two_jumps_ahead_delete_nothing(used):
    assert [start(used, day) for day in (40, 40.1, 100, 100.1, 0.3)] == [{"Old", "New"}] * 5
    assert last_days(used, range(1, 33)) == {"Old": 4, "New": 29}


def test_a_jump_longer_than_a_short_retention_period_deletes_nothing(box):
    start(box, 0, "Ada", retention_days=2)
    assert [start(box, day, retention_days=2) for day in (2.5, 2.6, 0.2)] == [{"Ada"}] * 3


def test_the_time_for_which_a_box_was_off_counts_within_two_days(used):
    assert last_days(used, [90, 90.5, 91]).keys() == {"Old", "New"}
    assert start(used, 92) == set()


def test_a_clock_that_stays_a_year_ahead_expires_at_the_usual_pace(used):
    assert last_days(used, range(365, 398)) == {"Old": 370, "New": 395}


def test_a_holiday_counts_once_the_clock_has_held(used):
    assert [start(used, day) for day in (10, 10.5, 11, 12)][1::2] == [{"Old", "New"}, {"New"}]


@pytest.mark.parametrize("every_days", [7, 40])
def test_a_box_that_is_seldom_on_expires_a_few_starts_late(used, every_days):
    assert 30 < last_days(used, range(every_days, 300, every_days))["New"] <= 30 + 4 * every_days


def test_a_box_that_wakes_in_1970_every_day_still_expires_on_time(used):
    last = {}
    for day in range(33):
        start(used, -20_000)
        last |= last_days(used, [day])
    assert last == {"Old": 4, "New": 29}


def test_keeping_everything_for_a_while_is_no_jump(box, caplog):
    for day in [*range(0, 40, 2), 39.5]:
        start(box, day, f"Day {day}", retention_days=0)
    assert start(box, 40, retention_days=5) == {"Day 36", "Day 38", "Day 39.5"}
    assert not caplog.records


def test_a_jump_under_a_running_dashboard_spares_even_a_visit_not_yet_saved(used, monkeypatch):
    monkeypatch.setattr(recorder, "EXPIRE_S", 0)
    writer, stop = recorder.Recorder(used.path, 30), threading.Event()
    thread = threading.Thread(target=writer.run, args=[stop], daemon=True)
    writer.add([visit(used, "New")])
    thread.start()
    until(lambda: writer.revision)
    used.day = 0
    with open_history(used.path) as other:
        # Another writer keeps the recorder waiting while the visit comes and the clock jumps.
        other.execute("BEGIN IMMEDIATE")
        writer.add([visit(used, "Unsaved")])
        used.day = 365
        writer.add([visit(used, "After")])
    stop.set()
    thread.join()
    assert start(used, 365.5) == {"Old", "New", "Unsaved", "After"}
