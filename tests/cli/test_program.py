"""Help, messages, and the process's dealings with pipes and terminals."""

import os
import pty
import re
import shlex
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import pytest
import typer

import ldavi
from ldavi import cli, corpus, diagnostics
from ldavi.cli import messages, options

GROUP = typer.main.get_command(cli.app)
REFERENCE = Path(__file__).parents[2] / "docs" / "cli.md"
LIST_MODULES = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"


@pytest.mark.parametrize("name", GROUP.commands)
def test_help_has_examples_that_parse_and_the_reference_has_every_option(run, name):
    text, command = run(name, "--help").out, GROUP.commands[name]
    examples = re.findall(rf"ldavi {name}\b(.*)", text.partition("Example")[2])
    assert examples
    for example in examples:
        command.make_context(name, shlex.split(example))
    flags = {flag for each in command.params for flag in each.opts if flag.startswith("--")}
    assert flags <= set(re.findall(r"--[a-z-]+", REFERENCE.read_text("utf-8")))


def test_options_keep_up_with_the_library(run):
    ours = {field.name for group in (options.Reading, options.Words) for field in fields(group)}
    theirs = {f.name for group in (corpus.ReadOptions, corpus.TextOptions) for f in fields(group)}
    assert ours == theirs - {"tokenizer"}
    words = set(re.findall(r"\w+", run("plot", "--help").out))
    assert {*corpus.FORMATS, *diagnostics.RANKINGS} <= words


def test_version_and_bare_name(run):
    assert run("--version").out == f"ldavi {ldavi.__version__}\n"
    assert run().out == run("--help").out


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("set encoding= to one, or header=False", "set --encoding to one, or --no-header"),
        ("read as format=csv; method='ml'", "read as --format csv; --method 'ml'"),
        ("eta must be above 0; raise max_passes.", "--eta must be above 0; raise --max-passes."),
        (
            "a/max_words/min_df.csv isn't 'text_column'",
            "a/max_words/min_df.csv isn't 'text_column'",
        ),
        ("the vocabulary of this format", "the vocabulary of this format"),
    ],
)
def test_keywords_are_spelt_as_options(message, shown):
    assert messages.with_flags(message) == shown


def test_help_imports_nothing_slow_and_topics_no_jax(start, fitted_folder):
    for command, absent in [
        (["--help"], {"numpy", "rich", "pydantic"}),
        (["topics", fitted_folder], {"jax", "matplotlib"}),
    ]:
        loaded = set(start(*command, before=LIST_MODULES).communicate()[1].split())
        assert "typer" in loaded
        assert not loaded & absent


def test_completion(start):
    asked = {
        "_LDAVI_COMPLETE": "complete_bash",
        "COMP_WORDS": "ldavi fit --seed-",
        "COMP_CWORD": "2",
    }
    assert start(env=os.environ | asked).communicate()[0] == "--seed-words\n"


def test_pipes_are_utf8_in_any_locale_and_may_close_early(start, run, results):
    run("label", results, "0=経済")
    assert (
        "経済"
        in start("topics", results, env=os.environ | {"PYTHONIOENCODING": "ascii"}).communicate()[0]
    )
    process = start("topics", results)
    process.stdout.close()
    assert process.stderr.read() == ""


def test_a_terminal_sees_progress_and_compiled_programs_are_kept(start, texts):
    ours, theirs = pty.openpty()
    plain = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    env = plain | {"TERM": "xterm", "HOME": os.getcwd(), "XDG_CACHE_HOME": os.getcwd()}
    with open(texts) as file:
        process = start("fit", "-", "-k", 3, stdin=file, stderr=theirs, env=env)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # Linux's way to say that the other end has closed
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert re.search(rb"100%.*\d:\d\d:\d\d", shown)
    assert process.stdout.read().startswith("topic")
    assert process.wait() == 0
    assert list(Path().glob("**/ldavi/*-cache"))
