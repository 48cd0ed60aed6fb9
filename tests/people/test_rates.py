import pytest

import edgeface
from edgeface.cli.thresholds import thresholds


def scores(model):
    own = edgeface.Model.open(model).thresholds
    return own.accept_score(), own.reject_score()


def test_lower_rates_widen_the_gap_and_outlive_training_and_another_encoder(command, photos, model):
    edgeface.train(photos, model, compensation="scwad")
    accept, reject = scores(model)
    assert f"a score of {accept:.2f}" in command(thresholds, "-m", model).output
    said = command(thresholds, "-m", model, "--false-names", "0.1%", "--false-alarms", "0.5").output
    assert "(--false-names 0.1)" in said and "(--false-alarms 0.5)" in said
    stricter = scores(model)
    assert stricter[0] > accept + 0.05 and stricter[1] < reject - 0.05
    edgeface.train(photos, model)
    assert scores(model) == stricter
    edgeface.train(photos, model, compensation="scfa")
    own = edgeface.Model.open(model).thresholds
    assert (own.accept.rate, own.reject.rate) == (0.1, 0.5)


@pytest.mark.parametrize("rate", ["0", "50", "nan", "often", "0,5"])
def test_a_rate_that_cannot_be_kept_is_refused(cli, trained, rate):
    before = trained.read_bytes()
    done = cli("thresholds", "-m", trained, "--false-names", rate)
    assert (done.returncode, trained.read_bytes()) == (2, before)
    assert "percentage" in done.stderr
