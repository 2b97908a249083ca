"""Who reaches the quality of 500 Gibbs sweeps first."""

import tempfile
from itertools import product

import numpy as np
import pandas as pd

import ldavi
from bench import contenders
from bench.trial import fresh
from ldavi import plots
from ldavi.defaults import ALPHA, ETA

SEEDS = 0, 1, 2
HIGH_EFFORT = 8
CVB0_PRECISION = 1.15  # between its iterations that reach the target and those that do not
PERPLEXITY_SLACK, NPMI_SLACK = 0.01, 0.01


def run(trial, tool, *args, seeds=(None,), **kwargs):
    """A row for each fit that a contender returns: the median over `seeds` of each figure."""
    rows = []
    for seed in seeds:
        seeded = kwargs if seed is None else kwargs | {"seed": seed}
        for fit in fresh(
            getattr(contenders, tool), trial.split[0].counts, trial.topics, *args, **seeded
        ):
            figures = trial.score(fit.topic_word, fit.alpha) | (fit.details or {})
            rows.append({"setting": fit.setting, "seconds": fit.seconds, **figures})
    medians = pd.DataFrame(rows).groupby("setting", sort=False).median().reset_index()
    return [{"tool": tool.replace("ours", "ldavi"), **row} for row in medians.to_dict("records")]


def race(trial):
    options = trial.options
    sweeps = [50, 150, 500] + [2000] * options.long
    rows = run(trial, "tomotopy", sweeps, seeds=range(options.gibbs_runs))
    target = rows[2]
    trial.gibbs_seconds = target["seconds"]

    def reaches(row):
        close = row["perplexity"] <= target["perplexity"] * (1 + PERPLEXITY_SLACK)
        return close and row["npmi"] >= target["npmi"] - NPMI_SLACK

    to_beat = target["seconds"]
    if "cvb0" in options.peers:
        tried = cvb0_ladder(trial, reaches, to_beat)
        to_beat = min([to_beat, *(row["seconds"] for row in tried if reaches(row))])
        rows += tried
        rows += run(trial, "cvb0", 250, seeds=range(options.gibbs_runs)) if options.long else []
    for peer in contenders.PEERS[2:]:
        rows += run(trial, peer) if peer in options.peers else []
    rows += run(trial, "ours", seeds=SEEDS)
    with tempfile.TemporaryDirectory() as cache:
        run(trial, "ours", cache=cache, effort=0.1, tol=1.0)
        rows += run(trial, "ours", cache=cache)
    rows += run(trial, "ours", effort=HIGH_EFFORT, seeds=SEEDS) if options.long else []
    return [row | {"reaches": reaches(row), "sooner": to_beat / row["seconds"]} for row in rows]


def cvb0_ladder(trial, reaches, to_beat):
    """Step the iterations by 1.5 times until the target lies between two runs, and then bisect."""
    rows, iterations = {}, trial.options.cvb0_from
    while iterations not in rows:
        [rows[iterations]] = run(trial, "cvb0", iterations)
        enough = min((n for n, row in rows.items() if reaches(row)), default=None)
        too_few = max((n for n, row in rows.items() if not reaches(row)), default=None)
        if too_few is None:
            iterations = max(round(enough / 1.5), 1)
        elif enough is None:
            pace = rows[too_few]["seconds"] / too_few
            iterations = max(min(round(too_few * 1.5), int(to_beat / pace)), too_few)
            iterations = iterations if iterations > CVB0_PRECISION * too_few else too_few
        elif enough > CVB0_PRECISION * too_few:
            iterations = (enough + too_few) // 2
    return [rows[n] for n in sorted(rows)]


def learned_priors(trial):
    """Both tools learn α and η, and each is scored with its own α."""
    learned = {"alpha": "auto", "eta": "auto"}
    ours = [run(trial, "ours", effort=effort, seeds=SEEDS, **learned)[0] for effort in (1, 3)]
    return run(trial, "mallet", 1000, optimise=True) + ours


def fixed_priors(trial):
    """Held-out perplexity on a grid around the default priors."""
    train, test = trial.split
    grid = product(ALPHA * np.array([0.2, 1, 2, 5]), ETA * np.array([0.25, 1, 4]))
    models = (ldavi.fit(train, trial.topics, alpha=alpha, eta=eta) for alpha, eta in grid)
    return [
        {"alpha": m.alpha[0], "eta": m.eta, "perplexity": ldavi.diagnostics.perplexity(m, test)}
        for m in models
    ]


def cores(trial):
    """Medians on one core and on all. They take turns, since a machine's speed drifts."""
    turns = product(range(5), (1, contenders.CORES))
    rows = [{"cores": n} | run(trial, "ours", cores=n, seeds=[seed])[0] for seed, n in turns]
    return pd.DataFrame(rows).groupby("cores").median(numeric_only=True).reset_index()


def plot(folder):
    """Quality against time, for each race whose table is in `folder`."""
    from study_common import legend, panels

    races = {path.stem[5:]: pd.read_csv(path) for path in sorted(folder.glob("race-*.csv"))}
    races = {", K = ".join(name.rsplit("-", 1)): table for name, table in races.items()}
    figure, axes = panels(*races, *[""] * len(races), columns=len(races))
    tools = ["ldavi", *contenders.PEERS]
    for ax, table, score in zip(
        axes,
        [*races.values()] * 2,
        ["perplexity"] * len(races) + ["npmi"] * len(races),
        strict=True,
    ):
        for tool, rows in table[~table["setting"].str.contains("cache")].groupby("tool"):
            style = {
                "color": plots.COLORS[tools.index(tool)],
                "marker": "os^Dv*"[tools.index(tool)],
            }
            ax.plot(rows["seconds"], rows[score], label=tool, **style)
        gibbs = table.query("tool == 'tomotopy' and setting == '500 sweeps'")[score].item()
        goal = gibbs * (1 + PERPLEXITY_SLACK) if score == "perplexity" else gibbs - NPMI_SLACK
        ax.axhline(goal, color="grey", linestyle=":", label="target")
        better = (
            "perplexity (lower is better)" if score == "perplexity" else "NPMI (higher is better)"
        )
        ax.set(xscale="log", xlabel="seconds", ylabel=better)
    legend(max(axes, key=lambda ax: len(ax.lines)))
    plots.save(figure, folder / "race.png")
