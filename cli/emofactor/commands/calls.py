"""The stages of the `calls` recipe, the two calls with which its run.sh begins, and `forget-client`."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from emofactor import load_model
from emofactor.calls.options import Options
from emofactor.commands import recipe
from emofactor.commands.common import FOLDER, cluster_option, log, nj_option, stage, work_option
from emofactor.store.workdir import WorkDir
from emofactor.util.errors import UserError, raise_all, unknown
from emofactor.util.workers import Workers

USUAL_WORK = Path("work", "calls")
DIARISE = "diarise-calls"  # the command of stage 1, and its job list
OWNER_ONLY = 0o077
SHOWN_FAILURES = 20


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    stages = click.IntRange(0, recipe.LAST_STAGE)
    options: list[Callable[..., Any]] = [
        click.argument("name"),
        click.option("--corpus", type=click.Path(path_type=Path)),
        recipe.calls_options,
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
        raise UserError("give --corpus: a table with the columns path, client and date, or a folder with --pattern")
    context.invoke(recipe.print_options, **options)


@click.command("calls-begin", hidden=True)
@run_options
def begin(work: Path, first: int, **given: Any) -> None:
    """Lock the work directory for the run.sh that calls, and save its options there."""
    from emofactor.calls import judging, store

    folder = WorkDir(work)
    folder.lock(recipe.LOCK_DESCRIPTOR)
    earlier = Options.load(folder)
    model = given["model"] or earlier.model
    if not given["model"] and os.path.isabs(model) and not os.path.isfile(model):
        raise UserError(f"the last run's model, {model}, is gone; give its new place, or another model, with --model")
    options = Options(
        corpus=os.path.abspath(given["corpus"] or earlier.corpus),
        model=os.path.abspath(model) if os.path.isfile(model) else model,
        columns=earlier.columns | _renaming(given["column"]),
        pattern=given["pattern"] or earlier.pattern,
        week=_week(given["week"]),
        marks=list(map(os.path.abspath, given["marks"])),
    )
    if first > 0 and (options.marks or options.columns != earlier.columns or options.pattern != earlier.pattern):
        raise UserError("stage 0 reads --column, --pattern and --marks; leave out --stage")
    _check_corpus(options, given)
    judging.emotions_of(load_model(model))
    os.umask(OWNER_ONLY)
    store.claim(folder)
    options.save(folder)


def _renaming(columns: tuple[str, ...]) -> dict[str, str]:
    from emofactor.calls.headings import HEADINGS, REQUIRED

    renaming = {}
    for text in columns:
        ours, equals, theirs = (part.strip() for part in text.partition("="))
        if not equals or (ours.lower() in REQUIRED and not theirs):
            raise UserError(f"--column takes OURS=THEIRS, as in client=src, and not '{text}'")
        if ours.lower() not in HEADINGS:
            raise UserError(f"{unknown('column name', ours, HEADINGS)} Ours come first: {', '.join(HEADINGS)}")
        renaming[ours.lower()] = theirs
    return renaming


def _week(text: str | None) -> str | None:
    from emofactor.tables.dates import read_dates

    if not text:
        return None
    (date,) = read_dates([text])
    if isinstance(date, str):
        raise UserError(f"--week: {date}")
    return date.isoformat()


def _check_corpus(options: Options, given: dict[str, Any]) -> None:
    from emofactor.calls.file_names import EXAMPLE, NamePattern

    if given["corpus"] and not os.path.exists(options.corpus):
        raise UserError(f"{options.corpus}: no such file or folder")
    if not os.path.isdir(options.corpus):
        if given["pattern"]:
            raise UserError(f"--pattern is for a folder, and {options.corpus} is none")
    elif len(given["column"]) > bool(options.channel):
        raise UserError(f"--column is for a table, and {options.corpus} is a folder")
    elif not options.pattern:
        raise UserError(f"{options.corpus} is a folder; say where its files' names have client and date: {EXAMPLE}")
    else:
        NamePattern(options.pattern)


@contextmanager
def _stage(command: str, folder: Path) -> Iterator[tuple[WorkDir, Options]]:
    """The work directory, and the options that its run.sh saved."""
    options = Options.load(WorkDir(folder))
    if not options.corpus:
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
    """calls, stage 0: read the table of calls, and the listener's marks."""
    from emofactor.calls import preparing

    with _stage("prepare-calls", work) as (folder, options):
        rows = preparing.prepare(folder, options, log.warning)
        replace(options, marks=[]).save(folder)
    calls = [call for call in rows if call.is_counted]
    counts = {
        "more row(s) of the same calls": sum(call.repeats is not None for call in rows),
        "row(s) without a recording": sum(bool(call.unrecorded) for call in rows),
        "mark(s)": sum(len(call.marks) for call in calls),
    }
    notes = "".join(f"; {count} {what}" for what, count in counts.items() if count)
    click.echo(f"{len(calls)} call(s) of {len({call.client for call in calls})} client(s){notes}", err=True)


@click.command(DIARISE)
@work_option
@nj_option
@cluster_option
def diarise(work: Path, nj: int, cluster: str | None) -> None:
    """calls, stage 1: find the speakers and emotions in new recordings."""
    run_list(work, nj, cluster)


def run_list(work: Path, nj: int, cluster: str | None) -> None:
    from emofactor.calls import jobs, preparing

    with _stage(DIARISE, work) as (folder, options):
        jobs.diarise(folder, preparing.refreshed(folder, log.warning), options.model, nj, cluster)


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
    job.execute(job.fingerprint(), Workers(), lambda share: None, Cache())


@click.command("score-calls")
@work_option
def score(work: Path) -> None:
    """calls, stage 2: find each client, and write calls.csv and moments.csv."""
    from emofactor.calls import scoring

    with _stage("score-calls", work) as (folder, options):
        scoring.score(folder, load_model(options.model))


@click.command("report-calls")
@work_option
@nj_option
def report(work: Path, nj: int) -> None:
    """calls, stage 3: cut the excerpts, and write report.html."""
    from emofactor.calls import page, store

    with _stage("report-calls", work) as (folder, options), closing(Workers(nj)) as workers:
        rows = page.write(folder, workers, options.week)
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
    from emofactor.calls import forgetting, page, scoring

    with _stage("forget-client", work) as (folder, options), closing(Workers(nj)) as workers:
        forgotten = forgetting.forget(folder, client)
        if forgotten:
            click.echo("The client's data are removed. Writing the results again.", err=True)
            scoring.score(folder, load_model(options.model), awaits_stage_1=True)
            page.write(folder, workers, options.week)
        else:
            folder.log_path("forget-client").unlink()  # earlier releases wrote the name there
    if not forgotten:
        raise UserError("nothing is stored under this name: the client is forgotten already, or is spelt otherwise")
    if forgotten.renamed:
        raise UserError(
            f"this name is forgotten, but the table now gives its calls another: {_rows(forgotten.renamed)}."
            " If that is the same person, forget that name too"
        )
    click.echo(
        f"Nothing of this client is left in {folder.root}. Your recordings and {options.corpus} are untouched:"
        " remove the client's calls there, or the next run scores them again."
    )
    if forgotten.shared:
        click.echo(f"Other clients keep their figures of the recordings that they shared: {_rows(forgotten.shared)}.")


def _rows(numbers: list[int]) -> str:
    return "row " + ", ".join(map(str, numbers[:SHOWN_FAILURES])) + ", ..." * (len(numbers) > SHOWN_FAILURES)


COMMANDS = (prepare, diarise, diarise_one, score, report, forget, print_options, begin)
