"""What goes in comes out, with every column under its own name."""

import pickle
import tracemalloc
from pathlib import Path

import anndata
import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import sklearn
import xarray as xr
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

import brenier

SHIFT = {"a": 10, "b": -5}
X = pd.DataFrame(np.random.default_rng(0).normal(size=(48, 2)), [f"cell{k}" for k in range(48)], ["a", "b"])
Y = X + pd.Series(SHIFT)


def shift(**settings):
    return brenier.TransportMap("shift", **settings)


def cells(frame, store=np.asarray, **more):
    return anndata.AnnData(store(frame.to_numpy()), pd.DataFrame(index=frame.index), pd.DataFrame(index=frame.columns), **more)


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (pl.from_pandas, lambda frame: frame.to_pandas()),
        (lambda frame: pl.from_pandas(frame).lazy(), lambda frame: frame.collect().to_pandas()),
        (pa.table, lambda table: table.to_pandas()),
        (lambda frame: dask.dataframe.from_pandas(frame, 3, sort=False), lambda frame: frame.compute(scheduler="sync")),
        (xr.Dataset.from_dataframe, lambda data: data.to_dataframe()),
    ],
)
def test_a_frame_comes_back_as_it_came(wrap, unwrap):
    model = shift().fit(wrap(X.assign(kind=[1, 2] * 24)), wrap(Y[["b", "a"]].assign(kind=[1, 2] * 24)), label="kind")
    given = wrap(X.assign(id=range(48), kind=2)[["b", "id", "kind", "a"]])
    moved = model.transform(given)
    assert type(moved) is type(given)
    pd.testing.assert_frame_equal(unwrap(moved), unwrap(given).assign(a=Y.a.to_numpy(), b=Y.b.to_numpy()))


@pytest.mark.parametrize("wrap", [pl.from_pandas, pa.table, lambda frame: dask.dataframe.from_pandas(frame, 2, sort=False)])
def test_one_frame_holds_both_samples(wrap):
    both = wrap(pd.concat([X.assign(dose=0), Y.assign(dose=1)], ignore_index=True))
    model = shift()
    assert type(model.fit_transform(both, by="dose", source=0, target=1)) is type(both)
    pd.testing.assert_frame_equal(model.transform(X), Y)


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_array])
def test_genes_come_back_in_the_inputs_order(store):
    model = shift().fit(cells(X, store), cells(Y[["b", "a"]], store))
    for genes in (["a", "b"], ["b", "a"], ["b", "other", "a"]):
        given = cells(X.assign(other=7.0)[genes], store)
        given.layers["moved"] = model.transform(given)
        pd.testing.assert_frame_equal(given.to_df("moved").map(float).astype(float), Y.assign(other=7.0)[genes])


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_a_name_that_occurs_twice_is_refused():
    twice = pd.concat([X, X[["a"]] + 1], axis=1)
    for data in (twice, cells(twice), xr.DataArray(twice)):
        with pytest.raises(brenier.BrenierError, match="twice"):
            shift().fit(data, data)
        with pytest.raises(brenier.BrenierError, match="twice"):
            shift().fit(X, Y).transform(data)


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("place", [{}, {"layer": "log"}, {"obsm": "X_pca"}])
def test_a_backed_view_and_the_models_memory_of_its_keys(tmp_path, store, place):
    both = pd.concat([X, Y.add_suffix("t", axis=0)])
    data = cells(both * (not place), store, layers={"log": store(both.to_numpy())}, obsm={"X_pca": both.to_numpy()})
    data.obs["condition"] = ["control"] * 48 + ["treated"] * 48
    data.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    shift().fit(backed[np.arange(96) % 2 == 0], by="condition", source="control", target="treated", **place).save(tmp_path / "map")
    np.testing.assert_allclose(brenier.load(tmp_path / "map").transform(backed[backed.obs.condition == "control"]), Y)


def test_sparse_cells_are_never_made_dense_whole():
    data = anndata.AnnData(scipy.sparse.random(4000, 5000, 0.002, "csr", rng=0))
    tracemalloc.start()
    moved = shift(keep_outliers=True).fit(data[:2000], data[2000:], columns=["3", "1"] + [str(k) for k in range(10, 40)]).transform(data)
    shift(keep_outliers=True, folds=1).fit(data.X[:, :1500], 2 * data.X[:, :1500])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert scipy.sparse.issparse(moved) and (moved[:, 40:] != data.X[:, 40:]).nnz == 0
    assert peak < 8 * 4000 * 1500 / 2


def test_a_netcdf_grid_keeps_its_shape_and_takes_the_targets_units(tmp_path):
    def grid(frame, units):
        values = {name: (("time", "lon"), frame[name].to_numpy().reshape(24, 2).copy(), {"units": units}) for name in frame}
        data = xr.Dataset({**values, "crs": 0}, {"time": pd.date_range("2020-01-20", periods=24), "lon": [1.5, 2.5]}, {"title": "test"})
        data["a"][0, 0] = np.nan  # the sea
        return data.assign(b=data.b.T)

    grid(X, "K").to_netcdf(tmp_path / "in.nc", encoding={"a": {"dtype": "int16", "scale_factor": 1e-4, "_FillValue": -32768}})
    with xr.open_dataset(tmp_path / "in.nc") as source:
        with pytest.raises(brenier.BrenierError, match=r"missing=np\.nan"):
            shift().fit(source, grid(Y, "C"))
        model = shift(missing=np.nan).fit(source, grid(Y, "C"), label="time.month")
        model.transform(source, keep_missing=True).to_netcdf(tmp_path / "out.nc")
    expected = grid(Y, "C")
    expected["b"][0, 0] = np.nan
    with xr.open_dataset(tmp_path / "out.nc") as moved:
        xr.testing.assert_allclose(moved, expected, atol=1e-3)
        assert (moved.a.units, moved.title) == ("C", "test")


def test_data_arrays_are_matched_by_their_coordinate():
    model = shift().fit(X, xr.DataArray(Y[["b", "a"]]))
    xr.testing.assert_allclose(model.transform(xr.DataArray(X[["b", "a"]])), xr.DataArray(Y[["b", "a"]]))
    xr.testing.assert_allclose(model.transform(X.to_xarray().to_dataarray()), Y.to_xarray().to_dataarray())
    xr.testing.assert_allclose(model.transform(xr.DataArray(X.to_numpy())), xr.DataArray(Y.to_numpy()))
    xr.testing.assert_allclose(shift().fit_transform(X.a.to_xarray(), Y.a.to_xarray()), Y.a.to_xarray())


def test_a_pipeline_may_not_transform_x_alone():
    for earlier in (PCA(2), StandardScaler()):
        for later in ([], [StandardScaler()]):
            with pytest.raises(brenier.BrenierError, match="must be its first step"):
                make_pipeline(earlier, shift(), *later).fit(X, Y)
    for steps in ([shift(), "passthrough"], ["passthrough", shift()], [shift(), StandardScaler(with_mean=False, with_std=False)]):
        np.testing.assert_allclose(make_pipeline(*steps).fit(X, Y).transform(X), Y)


def test_names_out_match_the_output():
    union = make_union(shift()).fit(X, Y)
    assert list(union.get_feature_names_out()) == ["transportmap__a", "transportmap__b"]
    np.testing.assert_allclose(union.transform(X[["b", "a"]]), Y)
    wider = X.assign(id=range(48))[["b", "id", "a"]]
    model = shift().fit(wider, Y)
    assert list(model.get_feature_names_out()) == list(model.transform(wider))
    columns = make_column_transformer((shift(), ["b", "a"]), remainder="passthrough", verbose_feature_names_out=False)
    pd.testing.assert_frame_equal(columns.set_output(transform="pandas").fit(wider, Y).transform(wider)[["a", "b"]], Y)


def test_set_output_is_honoured():
    for given in (X, X.to_numpy(), pl.from_pandas(X[["b", "a"]])):
        for library in (pd, pl):
            moved = shift().fit(X, Y).set_output(transform=library.__name__).transform(given)
            assert isinstance(moved, library.DataFrame) and list(moved.columns) == ["a", "b"]
            np.testing.assert_allclose(moved.to_numpy(), Y)
    with sklearn.config_context(transform_output="pandas"):
        assert list(shift().fit_transform(X.to_numpy(), Y.to_numpy())) == ["x0", "x1"]


def test_a_pickle_of_the_first_release_opens():
    model = pickle.loads((Path(__file__).parent / "release-0.1.0.pickle").read_bytes())
    pd.testing.assert_frame_equal(model.transform(X[["b", "a"]]), Y[["b", "a"]])
    assert list(model.get_feature_names_out()) == ["a", "b"]
