"""The command line on files that other libraries write, checked by reading its output back with them."""

import datetime as dt
import decimal
import subprocess
import uuid
from pathlib import Path

import flowio
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageCms, ImageOps

import brenier
from brenier._process import PROGRAM

ROWS = 24
POINTS = np.random.default_rng(0).normal(size=(ROWS, 2))
FRAME = pd.DataFrame(POINTS, columns=["a", "b"])
SHIFT = np.array([10, -5])


def run(*arguments, fails=False):
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stderr
    return done.stderr if fails else done.stdout


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    brenier.TransportMap("shift").fit(FRAME, FRAME + SHIFT).save("map")


def coordinates_of(path, *flags):
    run("fit", path, path, "--candidate", "shift", "-o", "own", *flags)
    return list(brenier.load("own").feature_names_in_)


def test_pandas_columns_pass_through_parquet():
    counts = np.arange(ROWS)
    frame = FRAME.astype("float32").assign(
        lag=pd.to_timedelta(counts, unit="s"),
        month=pd.period_range("2020-01", periods=ROWS, freq="M"),
        when=pd.date_range("2020-01-01", periods=ROWS, tz="Asia/Tokyo"),
        size=pd.Categorical(["s", "l"] * 12, ["s", "m", "l"], ordered=True),
        id=pd.array([None, *(2**62 + counts[1:])], "Int64"),
        span=pd.interval_range(0, ROWS),
        tags=[["x"] * (k % 3) for k in counts],
        day=20200101 + counts,
        nothing=np.nan,
    )
    frame.index = pd.MultiIndex.from_arrays([counts * 2.5, counts % 2], names=["depth", None])
    frame.attrs["site"] = "north"
    frame.to_parquet("in.parquet")
    assert coordinates_of("in.parquet") == ["a", "b"]
    run("apply", "map", "in.parquet", "-o", "out.parquet")
    before, after = pd.read_parquet("in.parquet"), pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(after.iloc[:, 2:], before.iloc[:, 2:])
    np.testing.assert_allclose(after[["a", "b"]], POINTS + SHIFT, atol=1e-6)
    assert after.attrs == frame.attrs
    assert pq.read_table("out.parquet").drop_columns(["a", "b"]).equals(pq.read_table("in.parquet").drop_columns(["a", "b"]))


def test_polars_columns_pass_through_parquet():
    frame = pl.DataFrame(POINTS, ["a", "b"]).with_columns(
        lag=pl.duration(seconds=pl.int_range(ROWS)),
        size=pl.lit("l", pl.Enum(["s", "l"])),
        wide=pl.int_range(ROWS).cast(pl.Int128) * -(2**100),
        pair=pl.concat_arr("a", "b"),
        when=pl.datetime(2020, 1, 1, time_zone="Europe/Paris"),
        both=pl.struct(x="a", y=pl.lit("text")),
    )
    frame.write_parquet("in.parquet")
    assert coordinates_of("in.parquet") == ["a", "b"]
    run("apply", "map", "in.parquet", "-o", "out.parquet")
    after = pl.read_parquet("out.parquet")
    assert after.schema == frame.schema
    assert after.drop("a", "b").equals(frame.drop("a", "b"))
    assert str(-(2**100)) in run("apply", "map", "in.parquet")


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "lz4", "data_page_version": "2.0"},
        {"compression": "brotli", "use_deprecated_int96_timestamps": True, "version": "1.0", "store_schema": False},
        {"use_dictionary": False, "column_encoding": {"id": "DELTA_BINARY_PACKED"}, "row_group_size": 5},
    ],
)
def test_every_encoding_can_be_written_again(options):
    extra = {"id": range(ROWS), "when": pd.date_range("2020", periods=ROWS), "none": pa.nulls(ROWS, pa.float32())}
    pq.write_table(pa.table({**FRAME, **extra}), "in.parquet", **options)
    run("apply", "map", "in.parquet", "-o", "out.parquet")
    assert pq.read_table("out.parquet").select(list(extra)).equals(pq.read_table("in.parquet").select(list(extra)))
    assert pl.read_parquet("out.parquet").height == ROWS


def test_rows_keep_their_labels_when_others_are_dropped():
    frame = FRAME.set_axis(pd.RangeIndex(100, 100 + 2 * ROWS, 2, name="key")).mask(lambda f: f > 1)
    frame.to_parquet("in.parquet")
    run("apply", "map", "in.parquet", "-o", "out.parquet", "--drop-missing")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), frame.dropna() + SHIFT)


def test_parquet_values_have_their_usual_text():
    key = uuid.UUID("12345678-1234-5678-1234-567812345678")
    cells = {
        "id": pa.array([decimal.Decimal("12345678901234567890123456789.01")]),
        "key": pa.array([key.bytes], pa.uuid()),
        "clock": pa.array([dt.time(1, 2, 3, 4000)]),
        "lag": pa.array([dt.timedelta(seconds=1.5)], pa.duration("ms")),
        "raw": pa.array([b"\xff\x00"]),
        "single": pa.array([0.1], pa.float32()),
        "list": pa.array([[1, 2]]),
    }
    pq.write_table(pa.table({"a": [0.0], "b": [0.0], **cells}), "in.parquet")
    row = run("apply", "map", "in.parquet").splitlines()[1].split(",", 2)[2]
    assert row == f'12345678901234567890123456789.01,{key},01:02:03.004,1.500s,\\xff00,0.1,"[1, 2]"'


def test_a_folder_of_parts_is_one_table(tmp_path):
    for part in range(12):
        folder = tmp_path / "parts" / f"site=n%20{part // 6}"
        folder.mkdir(parents=True, exist_ok=True)
        FRAME[2 * part : 2 * part + 2].to_parquet(folder / f"part.{part}.parquet")
    (tmp_path / "parts" / "_SUCCESS").touch()
    run("apply", "map", "parts", "-o", "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), (FRAME + SHIFT).assign(site=["n 0"] * 12 + ["n 1"] * 12))
    assert "a part of the input" in run("apply", "map", "parts", "-o", "parts/out.parquet", fails=True)
    FRAME[["b", "a"]].to_parquet(folder / "swapped.parquet")
    assert "differ from the first part's" in run("apply", "map", "parts", fails=True)


@pytest.mark.parametrize("kind", [pa.list_(pa.float32(), 2), pa.large_list(pa.float64())])
def test_a_list_column_holds_points(kind):
    for name, points in (("x", POINTS), ("y", POINTS + SHIFT)):
        pq.write_table(pa.table({"id": range(ROWS), "emb": pa.array(points.tolist(), kind)}), f"{name}.parquet")
    run("fit", "x.parquet", "y.parquet", "--candidate", "shift", "-o", "own")
    table = pq.read_table("x.parquet").append_column("score", pa.array(POINTS[:, 0]))
    pq.write_table(table, "in.parquet")
    run("apply", "own", "in.parquet", "-o", "out.parquet")
    after = pq.read_table("out.parquet")
    assert after.schema.types == table.schema.types
    np.testing.assert_allclose(after["emb"].to_pylist(), POINTS + SHIFT, atol=1e-5)
    assert coordinates_of("in.parquet", "--columns", "emb") == ["emb[0]", "emb[1]"]
    pq.write_table(pa.table({"emb": [[1.0, 2.0], [1.0, 2.0, 3.0]]}), "ragged.parquet")
    assert "2 values and 3" in run("apply", "own", "ragged.parquet", fails=True)


def test_fcs_keeps_its_keywords_and_other_channels():
    events = np.c_[np.arange(ROWS), POINTS].astype("float32")
    with open("in.fcs", "wb") as file:
        flowio.create_fcs(file, events.ravel().tolist(), ["Time", "a", "b"], ["", "CD3", "CD4"], {"cyt": "Aurora/5L", "donor": "é"})
    assert coordinates_of("in.fcs") == ["a", "b"]
    assert coordinates_of("in.fcs", "--columns", "CD4") == ["b"]
    run("apply", "map", "in.fcs", "-o", "out.fcs")
    after = flowio.FlowData("out.fcs")
    np.testing.assert_allclose(np.reshape(after.events, (-1, 3)), events + np.r_[0, SHIFT], atol=1e-5)
    assert [after.text[key] for key in ("cyt", "donor", "p2s")] == ["Aurora/5L", "é", "CD3"]


def test_a_spreadsheet_with_a_title_units_and_dates():
    book = openpyxl.Workbook()
    for row in [["Survey"], [], ["day", "a", "b", "note"], [None, "(mm)", "°C", None]]:
        book.active.append(row)
    for k, point in enumerate(POINTS):
        book.active.append([dt.date(2020, 1, k + 1), *point, ["@sum", "007", "text"][k % 3]])
    for cell in book.active["B"]:
        cell.number_format = "0.0"
    book.save("in.xlsx")
    assert coordinates_of("in.xlsx") == ["a", "b"]
    run("apply", "map", "in.xlsx", "-o", "out.xlsx")
    after = pd.read_excel("out.xlsx", skiprows=[1], dtype={"note": str})
    np.testing.assert_allclose(after[["a", "b"]], POINTS + SHIFT)
    assert [list(after.note[:2]), after.day[1]] == [["@sum", "007"], "2020-01-02"]


@pytest.mark.parametrize(("before", "after"), [("png", "png"), ("jpg", "png"), ("png", "jpg")])
def test_a_picture_looks_the_same_after_no_move(before, after):
    colours = np.random.default_rng(0).random((50, 3))
    brenier.TransportMap("shift").fit(colours, colours).save("own")
    ramp = np.add.outer(np.arange(24) * 6, np.arange(32) * 2).astype("uint8")
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        Image.fromarray(np.dstack([ramp] * 3)).save(f"in.{before}", exif=exif, icc_profile=profile, xmp=b"<x/>")
        run("apply", "own", f"in.{before}", "-o", f"out.{after}", "--time", 0)
        shown = [ImageOps.exif_transpose(Image.open(name)) for name in (f"in.{before}", f"out.{after}")]
        np.testing.assert_allclose(*(np.asarray(picture.convert("RGB"), int) for picture in shown), atol=4)
        assert shown[1].info["icc_profile"] == profile
    Image.new("RGBA", (8, 8), (255, 255, 255, 100)).save("clear.png")
    run("apply", "own", "clear.png", "-o", "out.jpg", "--time", 0)
    assert Image.open("out.jpg").getpixel((0, 0)) == (255, 255, 255)


def test_files_and_frames_have_the_same_coordinates():
    counts = np.arange(ROWS)
    frame = FRAME.assign(id=counts, day=20200101 + counts, year=1990 + counts, index=counts / 7, empty=np.nan, text="x")
    frame.to_csv("in.csv")
    frame.to_parquet("in.parquet")
    frame.to_excel("in.xlsx")
    for data in (frame, pl.from_pandas(frame), pa.table(frame)):
        with pytest.warns(brenier.BrenierWarning, match="'day', 'empty'"):
            assert list(brenier.TransportMap("shift").fit(data, data).feature_names_in_) == ["a", "b", "year", "index"]
    for name in ("in.csv", "in.parquet", "in.xlsx"):
        assert coordinates_of(name) == ["a", "b", "year", "index"]


def test_a_folder_key_is_kept_when_the_parts_hold_another():
    for site in ("north", "south"):
        folder = Path("parts", "batch=x", f"site={site}")
        folder.mkdir(parents=True)
        FRAME.assign(batch="x").to_parquet(folder / "part.parquet")
    run("apply", "map", "parts", "-o", "out.parquet")
    out = pd.read_parquet("out.parquet")
    assert list(out.site) == ["north"] * ROWS + ["south"] * ROWS
    assert set(out.batch) == {"x"}


def test_an_array_is_not_started_in_a_pipe():
    FRAME.to_csv("in.csv", index=False)
    Path("out.npy").symlink_to("/dev/stdout")
    assert "pipe" in run("apply", "map", "in.csv", "-o", "out.npy", fails=True)
