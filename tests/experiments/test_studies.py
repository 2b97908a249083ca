"""The quick mode of every study, with the assertions on its finding."""

import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.image import imread

SCRIPTS = Path(__file__).parents[2] / "scripts"
STUDIES = sorted({path.stem for path in SCRIPTS.glob("study_*.py")} - {"study_common"})


@pytest.mark.studies
@pytest.mark.filterwarnings("ignore::ldavi.fitting.ConvergenceWarning")
@pytest.mark.parametrize("name", STUDIES)
def test_the_finding_holds(name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    monkeypatch.setattr(sys, "argv", [name, "--quick", "--out", str(tmp_path)])
    runpy.run_path(str(SCRIPTS / f"{name}.py"), run_name="__main__")
    assert len(pd.read_csv(tmp_path / f"{name}.csv")) > 1
    assert imread(tmp_path / f"{name}.png").std() > 0.05


def test_the_manual_shows_every_study():
    manual = (SCRIPTS.parent / "docs" / "studies.md").read_text("utf-8")
    assert len(STUDIES) == 8
    for name in STUDIES:
        assert f"scripts/{name}.py" in manual
        assert f"(images/{name}.png)" in manual
        assert (SCRIPTS.parent / "docs" / "images" / f"{name}.png").exists()
