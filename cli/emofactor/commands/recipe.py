"""`run` and `prepare`: a recipe's options become an experiment."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from emofactor.commands.common import FOLDER, cluster_option, config_option, nj_option, pipes_option, stage
from emofactor.commands.script import run_script
from emofactor.errors import unknown
from emofactor.resources import ROOT
from emofactor.store.workdir import WorkDir

LAST_STAGE = 7
RESULT_FILES = ("RESULTS.md", "results.json", "report.html")


def _names(context: click.Context, parameter: click.Parameter, text: str) -> list[str]:
    return list(dict.fromkeys(name.strip().lower() for name in text.split(",") if name.strip()))


def experiment_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "--corpus", multiple=True, metavar="[NAME=]PATH", help="The corpus. By default it is found by its name."
        ),
        click.option("--test", default="", metavar="PATH", help="custom: a second corpus to score."),
        click.option(
            "--background",
            multiple=True,
            metavar="[CORPUS=]PATH",
            help="Speech for the UBM and the eigenvoices, or a trained background.",
        ),
        click.option(
            "--work", type=FOLDER, envvar="EMOFACTOR_WORK", help="The work directory.  [default: work/RECIPE]"
        ),
        click.option(
            "--systems",
            default="",
            callback=_names,
            metavar="A,B|all",
            help="By default the papers' systems that are installed, and light.",
        ),
        click.option(
            "--tasks",
            default="",
            callback=_names,
            metavar="A,B|all",
            help="By default the recipe's tasks on clean speech.",
        ),
        click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="Seeds every random choice.  [default: 0]"),
        config_option,
        pipes_option,
        nj_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _configure(name: str, work: WorkDir, config: Path | None, options: dict[str, Any], resumed: bool = False) -> None:
    from emofactor.pipeline.experiment import Experiment, Options, configure

    earlier = Experiment.load(work) if resumed and work.recall("experiment") else None
    experiment = configure(name, Options(**options), config, earlier)
    work.lock()
    for file in RESULT_FILES:
        work.check_ours(file)
    experiment.save(work)


@click.command()
@click.argument("name", metavar="RECIPE")
@experiment_options
@click.option("--stage", "first", type=click.IntRange(0, LAST_STAGE), default=0, help="The first stage to run.")
@click.option(
    "--stop-stage", "last", type=click.IntRange(0, LAST_STAGE), default=LAST_STAGE, help="The last stage to run."
)
@cluster_option
def run(
    name: str,
    work: Path | None,
    config: Path | None,
    nj: int,
    first: int,
    last: int,
    cluster: str | None,
    **options: Any,
) -> None:
    """Run a recipe, from its corpus to its report.

    RECIPE is emodb, ravdess, iemocap, japanese, crosslingual, multilingual, custom, demo, background or ivectors.
    """
    scripts = {script.parent.name: script for script in (ROOT / "recipes").glob("*/run.sh")}
    if name not in scripts:
        raise unknown("recipe", name, scripts)
    if first > last:
        raise click.UsageError("--stage is after --stop-stage")
    if cluster:
        from emofactor.pipeline.cluster import check

        check(cluster)
    folder = WorkDir(work or Path("work", name))
    _configure(name, folder, config, options, resumed=first > 0)
    variables = {
        "WORK": folder.root,
        "PYTHON": sys.executable,
        "STAGE": first,
        "STOP_STAGE": last,
        "NJ": nj,
        "CLUSTER": cluster or "",
    }
    os.environ.update({f"EMOFACTOR_{key}": str(value) for key, value in variables.items()})
    root = click.get_current_context().find_root()
    sys.exit(run_script(scripts[name], partial(root.command.main, prog_name=root.info_name, standalone_mode=False)))


@click.command()
@click.argument("name", metavar="[RECIPE]", required=False)
@experiment_options
@click.option(
    "--only", default="", callback=_names, metavar="A,B", help="Only these corpora: emodb, custom, background, ..."
)
def prepare(name: str | None, work: Path | None, config: Path | None, nj: int, only: list[str], **options: Any) -> None:
    """Stage 0: find or download corpora, and write their data directories.

    With RECIPE, the options are saved in the work directory for the other stages; without, the saved ones are used.
    """
    from emofactor.pipeline import data
    from emofactor.pipeline.experiment import Experiment

    if not name and (not work or config or any(options.values())):
        raise click.UsageError("name a RECIPE; or give only --work, to prepare again as before")
    with stage("prepare", work or Path("work", str(name)), new=bool(name)) as folder:
        if name:
            _configure(name, folder, config, options)
        data.prepare(Experiment.load(folder), folder, nj, only)
