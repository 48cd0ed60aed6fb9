from pathlib import Path

from tools.accuracy.__main__ import PROTOCOLS
from tools.accuracy.product import ENCODERS, Figures
from tools.accuracy.record import PAGE, read_record, shortfalls
from tools.accuracy.rivals import with_hindsight
from tools.support.data import Row


def rows(role, *people):
    return [Row(role, person, Path()) for person in people]


def test_named_counts_the_probes_and_misnamed_counts_everyone():
    tried = rows("probe", "ada", "ada", "bo", "bo") + rows("stranger", "cy")
    assert Figures.of(tried, ["ada", None, "ada", "bo", "bo"], found=4) == Figures(50, 40, 80)


def test_hindsight_lets_one_stranger_in_a_hundred_through():
    tried = rows("probe", "ada", "ada") + rows("stranger", *["cy"] * 100)
    guesses = [("ada", 98.5), ("ada", 97.5), *(("ada", score) for score in range(100))]
    figures = with_hindsight(tried, guesses)
    assert (figures.named, round(figures.misnamed, 2)) == (50, 0.98)


def test_the_check_fails_on_fewer_names_on_wrong_names_and_on_a_missing_record():
    recorded = read_record("| % | a | b |\n|---|---|---|\n| base | 80.0 / 0.50 | 60.0 / 0.00 |\n")

    def faults(label, *cells):
        return shortfalls({label: list(cells)}, recorded, ["a", "b"])

    assert faults("base", "79.4 / 0.80", "65.0 / 0.00") == []
    assert faults("base", "70.0 / 0.00", "90.0 / 1.10") == [
        "base, a: 70.0 is below the recorded 80.0",
        "base, b: 1.1% misnamed is over the limit",
    ]
    assert faults("new", "99 / 0", "99 / 0") == ["new is not recorded in accuracy.md"]


def test_the_page_records_every_encoder_within_the_limit():
    recorded = read_record(PAGE.read_text(encoding="utf-8"))
    assert shortfalls({name: recorded[name] for name in ENCODERS}, recorded, PROTOCOLS) == []
