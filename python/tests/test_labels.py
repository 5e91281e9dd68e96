import concurrent.futures
import pickle

import anndata
import numpy as np
import pandas as pd
import pytest

import brenier

QUICK = ["gaussian", "clusters", "stack"]
SHIFTS = {"B": 1.0, "T": -1.0}


def cells(seed, counts, treated):
    rng, kinds = np.random.default_rng(seed), np.repeat(list(SHIFTS), counts)
    points = rng.normal(size=(len(kinds), 2)) + 20 * (kinds == "T")[:, None]
    if treated:
        points[:, 1] += pd.Series(kinds).map(SHIFTS).to_numpy()
    return pd.DataFrame(points, columns=["a", "b"]).assign(kind=kinds)


@pytest.fixture(scope="module")
def frames():
    return cells(0, (600, 200), False), cells(1, (200, 600), True)


def assert_moved_by_kind(moved, source):
    change = np.asarray(moved)[:, 1].astype(float) - source.b
    np.testing.assert_allclose(change.groupby(source.kind).mean(), list(SHIFTS.values()), atol=0.3)


def test_labels_from_a_column_an_array_or_anndata(frames, tmp_path):
    x, y = frames
    model = brenier.TransportMap(QUICK).fit(x, y, label="kind")
    model.save(tmp_path / "map")
    for copy in (model, brenier.load(tmp_path / "map"), pickle.loads(pickle.dumps(model))):
        assert_moved_by_kind(copy.transform(x), x)
        np.testing.assert_allclose(copy.growth(x), np.where(x.kind == "B", 1 / 3, 3))
    assert [line["label"] for line in model.leaderboard_.labels] == ["B", "T"]
    assert list(model.transform(x).kind) == list(x.kind)
    model.report(tmp_path / "report.html")

    arrays = [frame[["a", "b"]].to_numpy() for frame in frames]
    assert_moved_by_kind(brenier.TransportMap(QUICK).fit_transform(*arrays, label=(x.kind, y.kind)), x)

    both = pd.concat([x.assign(condition="control"), y.assign(condition="treated")], ignore_index=True).rename(index=str)
    data = anndata.AnnData(both[["a", "b"]].to_numpy(), obs=both[["kind", "condition"]])
    assert_moved_by_kind(
        brenier.TransportMap(QUICK).fit_transform(data, by="condition", source="control", target="treated", label="kind"), x
    )


def test_numeric_labels_are_not_coordinates_and_unknown_ones_are_refused(frames):
    x, y = (frame.assign(kind=(frame.kind == "T").astype(kind)) for frame, kind in zip(frames, (int, float), strict=True))
    model = brenier.TransportMap("shift").fit(x, y, label="kind")
    assert model.n_features_in_ == 2
    pd.testing.assert_series_equal(model.transform(x).kind, x.kind)
    with pytest.raises(brenier.BrenierError, match='no label "7"'):
        model.transform(x.assign(kind=7))
    with pytest.raises(brenier.BrenierError, match="no label"):
        model.transform(x.assign(kind=np.nan))
    assert model.transform(x.assign(kind=np.nan), keep_missing=True).a.isna().all()


def test_one_control_onto_many_drugs_on_an_executor(frames):
    control, drugs = frames[0].query("kind == 'B'")[["a", "b"]], frames[1]
    with concurrent.futures.ThreadPoolExecutor(2) as executor:
        model = brenier.TransportMap("gaussian", executor=executor).fit(control, drugs, label="kind")
    np.testing.assert_allclose(model.transform(control, to="T").mean(), [20, 19], atol=0.2)
    with pytest.raises(brenier.BrenierError, match="choose one"):
        model.transform(control)


def test_unbalanced_needs_no_labels_and_match_recovers_them(frames):
    x, y = frames
    model = brenier.TransportMap(QUICK, unbalanced=True).fit(x, y)
    assert_moved_by_kind(model.transform(x), x)
    np.testing.assert_allclose(model.growth(x), np.where(x.kind == "B", 1 / 3, 3), rtol=0.1)

    matches = model.match(x, y, top=3, label="kind")
    np.testing.assert_array_equal(y.kind.to_numpy()[matches.rows], np.repeat(x.kind.to_numpy()[:, None], 3, 1))
    np.testing.assert_allclose(matches.probabilities.sum(1), 1)
    np.testing.assert_allclose(matches.table.loc[["B", "T"], ["B", "T"]], np.eye(2))
    assert list(model.match(x, y.drop(columns="kind"), label="kind").target_labels) == list(y.kind)
