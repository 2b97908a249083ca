"""The shell examples of the tutorial and of the command line's page run as they are written."""

import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("page", "figure"), [("tutorial.md", "trend.png"), ("cli.md", "trend.pdf")]
)
def test_shell_examples_run(run, page, figure):
    blocks = re.findall(r"^```sh\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)
    for line in "".join(blocks).replace("\\\n", " ").splitlines():
        outcome = run(*shlex.split(line)[1:])
        assert outcome.status == 0, outcome.err
    assert Path(figure).stat().st_size
