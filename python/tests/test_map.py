import json
import pickle
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pyarrow
import pytest
import scipy.sparse
import sklearn.base
import torch
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import brenier

QUICK = ["gaussian", "sinkhorn:eps=0.5,0.1"]


@pytest.fixture(scope="module")
def fitted(samples):
    return brenier.TransportMap(QUICK).fit(*samples[:2])


def test_the_default_fit_beats_the_gaussian_map(samples):
    x, y, fresh, _ = samples
    model = brenier.TransportMap().fit(x, y)
    errors = [np.mean((m.transform(fresh) - fresh - fresh**3 / 3) ** 2) for m in (model, brenier.TransportMap("gaussian").fit(x, y))]
    assert errors[0] < errors[1]
    assert model.leaderboard_[0]["id"] == model.selected_ == model.leaderboard_.to_frame().index[0]


def test_it_agrees_with_the_command_line(samples, fitted, tmp_path):
    np.save(tmp_path / "x", samples[0])
    np.save(tmp_path / "y", samples[1])
    command = [sys.executable, "-m", "brenier", "fit", "x.npy", "y.npy", "--json", *(f"--candidate={spec}" for spec in QUICK)]
    board = json.loads(subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout)
    assert board["candidates"] == fitted.leaderboard_.candidates
    np.testing.assert_array_equal(brenier.load(tmp_path / "map.safetensors").transform(samples[2]), fitted.transform(samples[2]))


def test_inverse_and_partial_transport(samples, fitted):
    x = samples[2] / 2
    moved = fitted.transform(x)
    np.testing.assert_allclose(fitted.inverse_transform(moved), x, atol=1e-3)
    np.testing.assert_allclose(fitted.transform(x, time=0.25), 0.75 * x + 0.25 * moved)
    assert fitted.transform(x[:0]).shape == (0, 2)


def test_saving_pickling_and_the_report(samples, fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the server started in another folder
    fitted.save("map.safetensors")
    for copy in (brenier.load("map.safetensors"), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(copy.transform(samples[2]), fitted.transform(samples[2]))
        assert str(copy.leaderboard_) == str(fitted.leaderboard_)
        with pytest.raises(brenier.BrenierError, match="does not keep its samples"):
            copy.report("report.html")
    fitted.report("report.html")
    assert fitted.selected_ in (tmp_path / "report.html").read_text()


def test_scikit_learn_conventions(samples, fitted):
    copy = sklearn.base.clone(fitted)
    assert copy.get_params() == fitted.get_params()
    with pytest.raises(brenier.NotFittedError):
        copy.transform(samples[0])
    search = GridSearchCV(brenier.TransportMap(folds=1), {"candidates": ["sinkhorn:eps=50", "sinkhorn:eps=0.1"]}, cv=2)
    assert search.fit(samples[2], samples[3]).best_params_ == {"candidates": "sinkhorn:eps=0.1"}
    np.testing.assert_array_equal(make_pipeline(copy).fit(*samples[:2]).transform(samples[2]), fitted.transform(samples[2]))


def test_many_models_share_a_process(samples):
    x = samples[0]
    models = [brenier.TransportMap("gaussian").fit(x, x + shift) for shift in range(12)]
    for shift in np.random.default_rng(0).integers(12, size=60):
        np.testing.assert_allclose(models[shift].transform(x), x + shift, atol=1e-9)


def test_frames_are_matched_by_name_and_keep_other_columns(samples, fitted):
    x, y, fresh = (pd.DataFrame(points, columns=["a", "b"]) for points in samples[:3])
    model = brenier.TransportMap(QUICK).fit(x.assign(donor="p", **{"Unnamed: 0": x.index}), y[["b", "a"]])
    new = fresh.assign(id=np.arange(300), note="text")[["note", "b", "id", "a"]].set_axis(range(5, 305))
    moved = model.transform(new)
    pd.testing.assert_frame_equal(moved[["note", "id"]], new[["note", "id"]])
    np.testing.assert_array_equal(moved[["a", "b"]], fitted.transform(samples[2]))
    with pytest.raises(brenier.BrenierError, match='no column "b", which the model needs'):
        model.transform(fresh.rename(columns={"b": "c"}))


def test_weights_and_groups_by_column_name(samples):
    x, y = (pd.DataFrame(points, columns=["a", "b"]) for points in samples[:2])
    weights, groups = np.arange(300) % 3, np.arange(300) % 7
    named = brenier.TransportMap(QUICK).fit(x.assign(w=weights, g=groups), y, source_weights="w", source_groups="g")
    plain = brenier.TransportMap(QUICK).fit(x, y, source_weights=weights, source_groups=groups)
    assert named.leaderboard_.candidates == plain.leaderboard_.candidates
    assert named.leaderboard_.to_dict()["samples"][0]["distinct"] == 200


def test_tensors_vectors_and_odd_layouts(samples, fitted):
    x, expected = samples[2], fitted.transform(samples[2])
    moved = fitted.transform(torch.tensor(x, dtype=torch.float32, requires_grad=True))
    assert moved.dtype == torch.float32
    np.testing.assert_allclose(moved, expected, atol=1e-4)
    for odd in (np.asfortranarray(x), x.astype(">f8"), x.tolist(), scipy.sparse.csr_array(x), np.repeat(x, 2, axis=1)[:, ::2]):
        np.testing.assert_array_equal(fitted.transform(odd), expected)
    np.testing.assert_allclose(brenier.TransportMap("gaussian").fit_transform(x[:, 0], 2 * x[:, 0]), 2 * x[:, 0], atol=1e-9)


def test_anndata(samples, fitted):
    points, names = np.concatenate(samples[:2]), [f"cell{k}" for k in range(550)]
    obs = pd.DataFrame({"condition": pd.Categorical(["control"] * 300 + ["treated"] * 250)}, index=names)
    cells = anndata.AnnData(scipy.sparse.csr_matrix((550, 9)), obs, obsm={"X_pca": points})
    model = brenier.TransportMap(QUICK).fit(cells, obsm="X_pca", by="condition", source="control", target="treated")
    np.testing.assert_array_equal(model.transform(cells[:300]), fitted.transform(samples[0]))
    with pytest.raises(brenier.BrenierError, match=r"one of \['control', 'treated'\]"):
        model.fit(cells, obsm="X_pca", by="condition", source="ctrl", target="treated")


@pytest.mark.parametrize(
    ("settings", "spoil", "message"),
    [
        ({}, lambda x: x[:, :1], "columns"),
        ({}, lambda x: np.where(x == x[4, 1], np.nan, x), "row 5, column 2"),
        ({}, lambda x: np.ma.masked_greater(x, 1), "NaN"),
        ({}, lambda x: x * 1j, "real numbers"),
        ({}, lambda x: x[:0], "no points"),
        ({}, lambda x: x[None], "reshape"),
        ({"candidates": "nothing"}, None, "no such family"),
        ({"folds": 2.5}, None, "whole number"),
        ({"budget": float("nan")}, None, "positive number"),
    ],
)
def test_bad_input_is_an_exception(samples, settings, spoil, message):
    with pytest.raises(brenier.BrenierError, match=message):
        brenier.TransportMap(**settings).fit(spoil(samples[0]) if spoil else samples[0], samples[1])


def test_missing_files_and_far_points(fitted, tmp_path):
    with pytest.raises(FileNotFoundError):
        brenier.load(tmp_path / "absent")
    with pytest.warns(brenier.BrenierWarning, match="extrapolation; at the positions 1$"):
        fitted.transform([[0, 0], [90, 0]])


def test_progress_is_shown_on_request(samples, capsys):
    brenier.TransportMap(QUICK, progress=True).fit(*samples[:2])
    assert "fitting and scoring" in capsys.readouterr().err


def test_frames_as_people_have_them(samples, fitted):
    x, y, fresh = (pd.DataFrame(points, columns=["a", "b"]) for points in samples[:3])
    expected = fitted.transform(samples[2])

    def moved(X, Y, new, **arguments):
        return brenier.TransportMap(QUICK).fit(X, Y, **arguments).transform(new)

    np.testing.assert_array_equal(moved(x.reset_index(), y.reset_index(), fresh.reset_index()), np.c_[range(300), expected])
    np.testing.assert_array_equal(moved(x.astype(object), y.astype({"b": "Float64"}), fresh.astype(object)), expected)
    np.testing.assert_array_equal(moved(x.assign(year=1), y.assign(year=2), fresh, columns=["a", "b"]), expected)
    np.testing.assert_array_equal(moved(pyarrow.table(x), pyarrow.table(y[["b", "a"]]), fresh), expected)
    x, y, fresh = map(pd.DataFrame, samples[:3])
    np.testing.assert_array_equal(moved(x.assign(w=1), y[[1, 0]], fresh.assign(w=1), source_weights="w")[[0, 1]], expected)
    with pytest.warns(brenier.BrenierWarning, match="not coordinates"):
        moved(x.assign(c="1.5"), y, fresh)


def test_weights_follow_the_index_and_reach_test_samples(samples):
    x, y, test_x, test_y = (pd.DataFrame(points, columns=["a", "b"]) for points in samples)
    weights, model = (x.a > 0) + 0.5, brenier.TransportMap("gaussian")
    expected = model.fit(x, y, source_weights=weights.to_numpy()).score(test_x, test_y, source_weights=weights)
    assert model.fit(x, y, source_weights=weights.sort_values()).score(test_x, test_y, source_weights=weights) == expected
    model.fit(x.assign(w=weights), y, source_weights="w", test_source=test_x.assign(w=weights), test_target=test_y)
    assert model.leaderboard_[0]["score"] == pytest.approx(-model.score(test_x, test_y, source_weights=weights))
