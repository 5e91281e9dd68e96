import os
import re
import shutil
import subprocess

import pandas as pd
import pytest

import brenier

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
HOSTILE = "</text></svg><img src=x>" + "w" * 150

# The report allows no scripts, so a page around it takes the measurements.
FRAME = """<iframe src="report.html" width="{width}" onload="const d = this.contentDocument;
document.body.textContent = ['result', d.documentElement.scrollWidth - d.documentElement.clientWidth, d.images.length,
[...d.querySelectorAll('.figures svg')].filter(s => s.getBoundingClientRect().width > 200).length].join()"></iframe>"""


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
@pytest.mark.parametrize("width", [360, 1300])
def test_the_report_fits_a_browser_and_names_stay_text(samples, tmp_path, width):
    x, y = (pd.DataFrame(points, columns=["a", HOSTILE]) for points in samples[:2])
    brenier.TransportMap(["gaussian", "sinkhorn"]).fit(x, y).report(tmp_path / "report.html")
    (tmp_path / "frame.html").write_text(FRAME.format(width=width))
    quiet = ["disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"]
    flags = [*quiet, "headless", "dump-dom", "allow-file-access-from-files", f"user-data-dir={tmp_path / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    command = [BROWSER, *(f"--{flag}" for flag in flags), (tmp_path / "frame.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    overflow, images, figures = map(int, re.search(r"result,(\d+),(\d+),(\d+)", page).groups())
    assert (overflow, images, figures) == (0, 0, 5)
