import numpy as np
import pandas as pd
import pytest
from scipy import stats

import brenier


@pytest.fixture
def frames():
    rng = np.random.default_rng(0)
    x, y = (pd.DataFrame(rng.normal(size=(800, 3)), columns=["heat", "rain", "wind"]).assign(site="a") for _ in range(2))
    return x, y.assign(heat=y.heat + 2, rain=y.rain.clip(0))


def test_the_verdict_names_what_fails_and_what_changed(frames):
    model = brenier.TransportMap("gaussian").fit(*frames)
    verdict, changes = model.leaderboard_.verdict, model.changes()
    assert (verdict["matches"], verdict["mismatched_columns"]) == (False, ["rain"])
    assert verdict["effect_p"] < 0.001
    assert list(changes.index) == ["heat", "rain", "wind"]
    welch = stats.ttest_ind(frames[1].heat, frames[0].heat, equal_var=False).confidence_interval()
    assert (changes.mean_low["heat"], changes.mean_high["heat"]) == pytest.approx(tuple(welch), abs=1e-3)
    assert repr(model.leaderboard_).startswith("Did it work? Not fully.")


def test_displacements_and_errors_come_back_as_frames(frames):
    x, columns = frames[0], ["heat", "rain", "wind"]
    model = brenier.TransportMap("shift", replicates=20).fit(*frames)
    pd.testing.assert_frame_equal(model.displacement(x)[columns], model.transform(x)[columns] - x[columns])
    errors = model.errors(x)
    assert list(errors.site) == list(x.site)
    assert errors.wind.mean() == pytest.approx(np.sqrt(2 / 800), rel=0.4)
    assert model.changes().sampling_error["wind"] == pytest.approx(errors.wind.mean())
    with pytest.raises(brenier.BrenierError, match="replicates"):
        brenier.TransportMap("shift").fit(*frames).errors(x)
