"""docs/api.md keeps up with the code."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import ldavi

PAGE = (Path(__file__).parent.parent / "docs" / "api.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^## `([\w.]+)`(.*?)(?=^## |\Z)", PAGE, re.M | re.S))


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return re.sub("<.*?>", "...", str(inspect.Signature(bare))).replace("'", '"')


@pytest.mark.parametrize("name", SECTIONS)
def test_public_names_are_listed_with_their_signatures(name):
    module, section = import_module(name), SECTIONS[name]
    listed = set(re.findall(r"(?:`|^)(\w+)[`(]", section, re.M))
    assert set(getattr(module, "__all__", ())) <= listed
    owners = [module, ldavi.Corpus, ldavi.TopicModel] if module is ldavi else [module]
    for called, shown in re.findall(r"(?:`|^)(\w+)(\(.*?\))(?:`|$)", section, re.M):
        for function in (getattr(owner, called) for owner in owners if hasattr(owner, called)):
            assert function is ldavi.fit or signature(function) == shown, called


def test_the_arguments_of_fit_are_listed_with_their_defaults():
    for name, default in ldavi.fit.__kwdefaults__.items():
        shown = f'`"{default}"`' if isinstance(default, str) else default
        assert f"| `{name}` | {shown} |" in SECTIONS["ldavi"]
