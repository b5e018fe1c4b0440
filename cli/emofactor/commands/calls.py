"""The stages of the `calls` recipe, the two calls with which its run.sh begins, and `forget-client`."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click

from emofactor import load_model
from emofactor.commands import recipe
from emofactor.commands.common import FOLDER, cluster_option, log, nj_option, stage, work_option
from emofactor.store.workdir import WorkDir
from emofactor.util.errors import UserError, raise_all
from emofactor.util.workers import Workers

USUAL_WORK = Path("work", "calls")
USUAL_MODEL = "general"
DIARISE = "diarise-calls"  # the command of stage 1, and its job list
OWNER_ONLY = 0o077
SHOWN_FAILURES = 20


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    stages = click.IntRange(0, recipe.LAST_STAGE)
    options: list[Callable[..., Any]] = [
        click.argument("name"),
        click.option("--corpus", type=click.Path(path_type=Path)),
        click.option("--model"),
        click.option("--work", type=FOLDER, envvar="EMOFACTOR_WORK", default=USUAL_WORK),
        click.option("--stage", "first", type=stages, default=0),
        click.option("--stop-stage", "last", type=stages),
        nj_option,
        cluster_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command("calls-options", hidden=True)
@run_options
@click.pass_context
def print_options(context: click.Context, **options: Any) -> None:
    """Check the options of its run.sh, and print those that the shell needs."""
    if not options["corpus"] and not WorkDir(options["work"]).recall("calls"):
        raise UserError("give the table of calls with --corpus; it has the columns path, client and date")
    context.invoke(recipe.print_options, **options)


@click.command("calls-begin", hidden=True)
@run_options
def begin(corpus: Path | None, model: str | None, work: Path, first: int, **_: Any) -> None:
    """Lock the work directory for the run.sh that calls, and save its options there."""
    from emofactor.calls import judging, store

    folder = WorkDir(work)
    folder.lock(recipe.LOCK_DESCRIPTOR)
    earlier = folder.recall("calls") or {}
    is_resumed = first > 0 or not corpus
    if not model:
        model = earlier.get("model", USUAL_MODEL) if is_resumed else USUAL_MODEL
    judging.emotions_of(load_model(model))
    os.umask(OWNER_ONLY)
    store.claim(folder)
    table = os.path.abspath(corpus or earlier["corpus"])
    folder.remember("calls", {"corpus": table, "model": os.path.abspath(model) if os.path.isfile(model) else model})


@contextmanager
def _stage(command: str, folder: Path) -> Iterator[tuple[WorkDir, dict[str, str]]]:
    """The work directory, and the options that its run.sh saved."""
    if not (options := WorkDir(folder).recall("calls")):
        raise UserError(f"{folder} is no work directory of the calls recipe; begin with: emofactor run calls")
    before = os.umask(OWNER_ONLY)
    try:
        with stage(command, folder, new=True) as work:
            yield work, options
    finally:
        os.umask(before)


@click.command("prepare-calls")
@work_option
def prepare(work: Path) -> None:
    """calls, stage 0: read the table of calls."""
    from emofactor.calls import store

    with _stage("prepare-calls", work) as (folder, options):
        calls = store.prepare(folder, Path(options["corpus"]), log.warning)
    click.echo(f"{len(calls)} call(s) of {len({call.client for call in calls})} client(s)", err=True)


@click.command(DIARISE)
@work_option
@nj_option
@cluster_option
def diarise(work: Path, nj: int, cluster: str | None) -> None:
    """calls, stage 1: find the speakers and emotions in new recordings."""
    run_list(work, nj, cluster)


def run_list(work: Path, nj: int, cluster: str | None) -> None:
    from emofactor.calls import jobs, store

    with _stage(DIARISE, work) as (folder, options):
        _, calls = store.load_calls(folder)
        jobs.diarise(folder, calls, options["model"], nj, cluster)


@click.command("diarise-call", hidden=True)
@click.argument("model")
@click.argument("recording")
@click.argument("timeline", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--channel", type=click.IntRange(min=1), help="The client's channel.")
def diarise_one(model: str, recording: str, timeline: Path, channel: int | None) -> None:
    """One line of log/diarise-calls.jobs."""
    from emofactor.calls.jobs import DiariseJob
    from emofactor.util.cache import Cache

    job = DiariseJob(model, recording, channel, timeline)
    job.check_output()
    job.execute(job.fingerprint, Workers(), lambda share: None, Cache())


@click.command("score-calls")
@work_option
def score(work: Path) -> None:
    """calls, stage 2: find each client, and write calls.csv and moments.csv."""
    from emofactor.calls import scoring

    with _stage("score-calls", work) as (folder, options):
        scoring.score(folder, load_model(options["model"]))


@click.command("report-calls")
@work_option
@nj_option
def report(work: Path, nj: int) -> None:
    """calls, stage 3: cut the excerpts, and write report.html."""
    from emofactor.calls import page, store

    with _stage("report-calls", work) as (folder, _), closing(Workers(nj)) as workers:
        rows = page.write(folder, workers)
    scored = sum(bool(row["moments"]) for row in rows)
    click.echo(f"{scored} of {len(rows)} calls have a figure: {folder.root / store.PAGE}")
    failed = [f"row {row['row']}: {row['error']}" for row in rows if row["failed"]]
    raise_all(f"{len(failed)} row(s) could not be used; {store.CALLS} has each reason", failed[:SHOWN_FAILURES])


@click.command("forget-client")
@click.argument("client")
@click.option("--work", type=FOLDER, envvar="EMOFACTOR_WORK", default=USUAL_WORK, help="The work directory.")
@nj_option
def forget(client: str, work: Path, nj: int) -> None:
    """Remove all that the calls recipe has stored of a client, and write its results again without them."""
    from emofactor.calls import page, scoring, store

    with _stage("forget-client", work) as (folder, options), closing(Workers(nj)) as workers:
        store.forget(folder, client)
        click.echo(
            f"Nothing of this client is left in {folder.root}. Your recordings and {options['corpus']} are untouched:"
            " remove the client's rows there, or the next run scores them again."
        )
        scoring.score(folder, load_model(options["model"]))
        page.write(folder, workers)


COMMANDS = (prepare, diarise, diarise_one, score, report, forget, print_options, begin)
