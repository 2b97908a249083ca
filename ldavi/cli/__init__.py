"""The command line. Each command parses its arguments, calls the library and prints.

At their top, these modules import nothing slow, so that help and completion answer at once.
"""

import sys
from collections.abc import Sequence

import typer

from ldavi.cli import applying, diagnosing, fitting, messages, plotting, process, studying, viewing
from ldavi.cli.options import with_groups

__all__ = ["app", "main", "run"]

COMMANDS = (
    fitting.demo,
    fitting.fit,
    viewing.topics,
    applying.label,
    applying.infer,
    applying.report,
    plotting.plot,
    diagnosing.diagnose,
    viewing.compare,
    studying.search,
    studying.run,
    fitting.prepare,
)

# Help is drawn without rich, which takes longer to import than all the rest.
app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in COMMANDS:
    app.command()(with_groups(command))


@app.callback(invoke_without_command=True)
def about(
    context: typer.Context,
    version: bool = typer.Option(False, "--version", help="Show the version and exit."),
) -> None:
    """Find the topics in a set of texts, and see how good the fit is.

    \b
    Examples:
      ldavi demo
      ldavi fit speeches.csv --topics 20 --out results
      ldavi label results 0=economy 3=defence
      ldavi plot prevalence results speeches.csv --by year --out trend.pdf
    """
    if version:
        import ldavi

        print("ldavi", ldavi.__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run one command in this process, and return its exit status."""
    arguments = list(arguments)
    return messages.reported(
        lambda: app(arguments, prog_name="ldavi", standalone_mode=False, obj={"line": arguments})
    )


def main() -> None:
    """The `ldavi` program."""
    process.start()
    process.end(run(sys.argv[1:]))
