"""`run` and `prepare`, and the two calls with which a run.sh begins."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from emofactor.commands.common import FILE, FOLDER, cluster_option, config_option, nj_option, pipes_option, stage
from emofactor.store.workdir import WorkDir
from emofactor.util.resources import ROOT, recipe_file

LAST_STAGE = 99  # a recipe of your own may have more than seven
LOCK_DESCRIPTOR = 9  # as in utils/recipe.sh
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
        click.option(
            "--set",
            "assignments",
            multiple=True,
            metavar="KEY=VALUE",
            help="One setting, such as background.ubm.mixtures=128. May be repeated; comes after --config.",
        ),
        click.option(
            "--reuse",
            type=FOLDER,
            metavar="DIR",
            help="Take equal archives from this work directory, or from those in this folder.",
        ),
        pipes_option,
        nj_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _configure(name: str, work: WorkDir, config: Path | None, options: dict[str, Any], resumed: bool = False) -> None:
    from emofactor.recipe.experiment import Experiment, Options, configure
    from emofactor.run.reuse import offer_archives

    options = dict(options)
    reuse = options.pop("reuse")
    earlier = Experiment.load(work) if resumed and work.recall("experiment") else None
    experiment = configure(name, Options(**options), config, earlier)
    for file in RESULT_FILES:
        work.check_ours(file)
    if reuse:
        offer_archives(work, reuse)
    experiment.save(work)
    experiment.pinned(work)


def _usual_work(name: str) -> Path:
    return Path("work", recipe_file(name).parent.name)


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    stages = click.IntRange(0, LAST_STAGE)
    options: list[Callable[..., Any]] = [
        click.argument("name", metavar="RECIPE"),
        experiment_options,
        click.option("--stage", "first", type=stages, default=0, help="The first stage to run."),
        click.option("--stop-stage", "last", type=stages, help="The last stage to run."),
        cluster_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def calls_options(command: Callable[..., None]) -> Callable[..., None]:
    """Those that only the calls recipe takes."""
    options = [
        click.option("--model", metavar="MODEL", help="calls: a saved model.  [default: the last run's, or general]"),
        click.option(
            "--column", multiple=True, metavar="OURS=THEIRS", help="calls: a column's heading, as in client=src."
        ),
        click.option("--pattern", metavar="PATTERN", help="calls: the names in a folder, as in '{client}_{date}*'."),
        click.option("--week", metavar="DATE", help="calls: the last day of the week to show.  [default: the latest]"),
        click.option("--marks", multiple=True, type=FILE, help="calls: a table of marks that the page saved."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@run_options
@calls_options
@click.pass_context
def run(context: click.Context, name: str, **options: Any) -> None:
    """Run a recipe's run.sh, from its corpus to its report.

    RECIPE is calls, custom, general, emodb, ravdess, cremad, banglaser, iemocap, japanese, crosslingual,
    multilingual, demo, background or ivectors; or the folder of a recipe of your own.
    """
    script = Path(name) if name.endswith(".sh") else recipe_file(name, "run.sh")
    arguments = []
    for option in context.command.params[1:]:
        key = str(option.name)
        if context.get_parameter_source(key) is ParameterSource.COMMANDLINE:
            value = ",".join(options[key]) if option.callback else options[key]
            values = value if option.multiple else [value]
            arguments += [option.opts[0]] if value is True else [f"{option.opts[0]}={item}" for item in values]
    os.execvpe("bash", ["bash", str(script), *arguments], os.environ | {"EMOFACTOR_PYTHON": sys.executable})


@click.command("run-options", hidden=True)
@run_options
def print_options(
    name: str, work: Path | None, nj: int, first: int, last: int | None, cluster: str | None, **_: Any
) -> None:
    """Check the options of a run.sh, and print those that the shell needs."""
    if last is None:
        last = LAST_STAGE
    if first > last:
        raise click.UsageError("--stage is after --stop-stage")
    if cluster:
        from emofactor.run.cluster import check

        check(cluster)
    click.echo(os.fsencode(f"{cluster or ''}\n{WorkDir(work or _usual_work(name)).root}\n{nj} {first} {last}"))


@click.command("run-begin", hidden=True)
@run_options
def begin(
    name: str,
    work: Path | None,
    config: Path | None,
    first: int,
    nj: int,
    last: int | None,
    cluster: str | None,
    **options: Any,
) -> None:
    """Lock the work directory for the run.sh that calls, and save its options there."""
    folder = WorkDir(work or _usual_work(name))
    folder.lock(LOCK_DESCRIPTOR)
    _configure(name, folder, config, options, resumed=first > 0)


@click.command()
def root() -> None:
    """Print the folder that holds recipes/, steps/, local/, utils/ and conf/."""
    click.echo(ROOT)


@click.command()
@click.argument("name", metavar="[RECIPE]", required=False)
@experiment_options
@click.option(
    "--only",
    default="",
    callback=_names,
    metavar="A,B",
    help="Only these corpora: emodb, custom, background, ...; added is any that the recipe does not list.",
)
def prepare(name: str | None, work: Path | None, config: Path | None, nj: int, only: list[str], **options: Any) -> None:
    """Stage 0: find or download corpora, and write their data directories.

    With RECIPE, the options are saved in the work directory for the other stages; without, the saved ones are used.
    """
    from emofactor.recipe import corpora
    from emofactor.recipe.experiment import Experiment

    if not name and (not work or config or any(options.values())):
        raise click.UsageError("name a RECIPE; or give only --work, to prepare again as before")
    with stage("prepare", work or _usual_work(str(name)), new=bool(name)) as folder:
        if name:
            _configure(name, folder, config, options)
        corpora.prepare(Experiment.load(folder), folder, nj, only)
