"""Writes the same small matrix with NumPy, SciPy and pandas. Run it in this folder."""

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

m = np.array([[1, -2], [3, 0], [100, 6]])
for name, dtype in {"half": "<f2", "big_float": ">f4", "byte": "i1", "big_long": ">i8"}.items():
    np.save(name, m.astype(dtype))
np.save("fortran", np.asfortranarray(m, float))
np.savez_compressed("several", other=m.T, wanted=np.asfortranarray(m, "i2"))
scipy.io.savemat("several.mat", {"text": "hello", "other": m.T, "wanted": m.astype("i2")}, do_compression=True)
scipy.io.savemat("plain.mat", {"x": m.astype(float)})
scipy.io.savemat("sparse.mat", {"x": scipy.sparse.csc_matrix(m.astype(float))})
for layout in ("csr", "csc", "coo"):
    scipy.sparse.save_npz(layout, scipy.sparse.coo_array(m).asformat(layout))
pd.DataFrame(m, columns=["a", "b"]).to_excel("sheet.xlsx")
when = pd.to_datetime(["2024-01-02 03:04:05", "2024-01-03 00:00:00", None])
frame = {"label": ["x", None, "z"], "a": m[:, 0].astype("f4"), "when": when, "b": m[:, 1].astype("i2")}
pd.DataFrame(frame, pd.Index([10, 20, 30], name="key").take([0, 1, 2])).to_parquet("frame.parquet", index=True)
