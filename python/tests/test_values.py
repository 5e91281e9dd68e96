"""Walls, atoms, draws and gaps."""

import numpy as np
import pandas as pd
import pytest

import brenier

QUICK = ["quantile", "stack"]


def days(seed, dry):
    z = np.random.default_rng(seed).normal(size=(1500, 2))
    return pd.DataFrame({"rain": np.maximum(z[:, 0] - dry, 0), "heat": 15 + 4 * z[:, 1]})


def test_outputs_keep_walls_and_atoms():
    source, target = days(0, -1), days(1, 0)
    model = brenier.TransportMap(QUICK, bounds={"heat": (10, np.inf)}).fit(source, target)
    moved = model.transform(days(2, -1))
    assert moved.min().tolist() == [0, 10]
    assert (moved.rain == 0).mean() == pytest.approx((target.rain == 0).mean(), abs=0.04)
    assert model.leaderboard_.to_dict()["walls"] == [
        {"column": "rain", "low": 0, "high": None},
        {"column": "heat", "low": 10, "high": None},
    ]


def test_a_draw_parts_ties_and_follows_its_seed():
    source, target = days(0, 1).rain.to_numpy(), days(1, 0).rain.to_numpy()
    model = brenier.TransportMap(QUICK).fit(source, target)
    drawn = model.transform(source, sample=True)
    assert (drawn == 0).mean() == pytest.approx((target == 0).mean(), abs=0.04)
    assert np.array_equal(drawn, model.transform(source, sample=True))
    assert not np.array_equal(drawn, model.transform(source, sample=True, seed=1))


def test_codes_are_refused_until_declared_and_gaps_are_kept():
    source, target = days(0, 0), days(1, 0)
    source.loc[::20, "heat"] = -9999
    with pytest.raises(brenier.BrenierError, match="-9999"):
        brenier.TransportMap(QUICK).fit(source, target)
    model = brenier.TransportMap(QUICK, missing=-9999).fit(source, target)
    source.loc[1, "rain"] = np.nan
    moved = model.transform(source, keep_missing=True)
    assert moved.isna().all(axis=1).equals((source.heat == -9999) | source.rain.isna())


@pytest.mark.parametrize("settings", [{"missing": "NA"}, {"bounds": [0, 1]}, {"bounds": {"rain": 0}}, {"bounds": {"snow": (0, 1)}}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(brenier.BrenierError):
        brenier.TransportMap(QUICK, **settings).fit(days(0, 0), days(1, 0))
