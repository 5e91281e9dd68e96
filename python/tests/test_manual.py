"""Each worked page runs as it is written, and shows what it says it does. Blocks marked `console` need files of the reader's."""

import contextlib
import io
import os
import re
import subprocess
from pathlib import Path

import pytest

from brenier._process import PROGRAM

DOCS = Path(__file__).parents[2] / "docs"

pytestmark = pytest.mark.filterwarnings("ignore::brenier.BrenierWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def follow(page):
    """Runs a page's blocks in order, and returns its variables and what each block printed."""
    variables, printed = {}, []
    environment = {**os.environ, "PATH": os.path.dirname(PROGRAM) + os.pathsep + os.environ["PATH"]}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE):
        if language == "sh":
            printed.append(subprocess.run(["sh", "-ec", code], env=environment, check=True, capture_output=True, text=True).stdout)
            continue
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(code, variables)
        printed.append(output.getvalue())
    return variables, printed


def lead(errors, ours):
    """Our error over that of the best one-line method."""
    return errors[ours] / errors[["no move", "shift", "Gaussian", "quantile mapping"]].min()


def test_the_tutorial():
    _, (_, fitted, applied, straight) = follow("tutorial.md")
    assert "Did it work? Yes" in " ".join(fitted.split())
    assert "Did it work? Not fully" in " ".join(straight.split())
    responses = [float(line.split(",")[1]) for line in applied.splitlines()[1:]]
    assert responses[0] == 0 and responses == pytest.approx([0, 1.36, 4.64], abs=0.3)


def test_cells():
    page, _ = follow("guide/cells.md")
    assert lead(page["errors"], "Brenier, with labels") < 0.1
    assert lead(page["errors"], "Brenier, unbalanced") < 0.1
    assert lead(page["errors"], "Brenier, balanced") > 1
    assert "unbalanced=True" in str(page["balanced"].leaderboard_)
    growth = page["controls"].obs.groupby("cell_type")["growth"].median()
    assert growth.to_dict() == pytest.approx({"T": 0.55 / 0.3, "B": 0.35 / 0.2, "monocyte": 0.1 / 0.5}, rel=0.25)


def test_cytometry():
    page, _ = follow("guide/cytometry.md")
    assert lead(page["errors"], "Brenier") < 1


def test_climate():
    page, _ = follow("guide/climate.md")
    misses = (page["results"] - page["results"].loc["observed"]).abs()
    assert (misses.loc["Brenier"] <= [0.03, 0, 0.1]).all()
    assert misses.loc["quantile mapping", "correlation"] > 0.3 and misses.loc["Gaussian", "dry days"] > 0.3


def test_colour():
    page, _ = follow("guide/colour.md")
    assert lead(page["errors"], "Brenier") < 0.5


def test_switching():
    _, printed = follow("guide/switching.md")
    assert "".join(printed).split() == ["True"] * 4


def test_every_link_leads_somewhere():
    for page in [*DOCS.rglob("*.md"), *DOCS.parent.glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], (page.name, anchor)
