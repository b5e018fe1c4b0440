"""The commands of stages 1 to 7. Given files, each does one job; given a work directory, all of its jobs there."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from emofactor.commands.common import FOLDER, cluster_option, nj_option, stage, tell_up_to_date, work_option
from emofactor.commands.jobs import run_planned
from emofactor.commands.printing import print_result
from emofactor.recipe import planning
from emofactor.stages import STAGES, Stage, in_recipe
from emofactor.stages.options import OPTIONS, TAKES, fits, job_of
from emofactor.util.cache import Cache

TERMS = {
    "DATA": "a table, a folder or a data directory",
    "FEATS": "an archive of features, a folder of them, or an ark or scp",
    "FUNCTIONALS": "the features of that name, of the same recordings. A table needs a column 'corpus'",
    "MODEL STATS": "a TV, an emotion SPACE or a UBM; then its statistics, or the features",
    "VECTORS...": "an archive, an ark or an scp; several are fused",
    "ARCHIVE...": "the back end, its calibration, and the TV, SPACE or UBM behind its vectors",
}
DEFAULTS = {
    "train-ubm": "representations.ivector.ubm (256 Gaussians)",
    "train-tv": "representations.ivector.total_variability (rank 100)",
    "train-eigenvoices": "background.eigenvoices (rank 50)",
}


def _stage_command(name: str, about: Stage) -> click.Command:
    def command(files: tuple[Path, ...], work: Path | None, nj: int, cluster: str | None, **options: Any) -> None:
        source = click.get_current_context().get_parameter_source
        typed = [key for key in ("work", *options) if source(key) is ParameterSource.COMMANDLINE]
        if files and "work" not in typed:
            given = {key: value for key, value in options.items() if value not in (None, ())}
            _run_alone(name, files, given, nj, cluster)
        elif about.part_of:
            raise click.UsageError(f"give {about.arguments}")
        elif files or not work:
            raise click.UsageError(f"give {about.arguments}, or else --work")
        elif set(typed) - {"work"}:
            raise click.UsageError("with --work, the recipe's settings hold; change them in its --config file")
        else:
            for part in STAGES:
                if in_recipe(part) == name:
                    run_planned(part, work, nj, cluster)

    decorators = [
        click.argument("files", nargs=-1, type=click.Path(path_type=Path), metavar=about.arguments),
        *(click.option(f"--{option}", **OPTIONS[option]) for option in TAKES[name].split()),
        click.option(
            "--work",
            type=FOLDER,
            envvar="EMOFACTOR_WORK",
            hidden=bool(about.part_of),
            help="Instead of files: run this command's job list in a recipe's work directory.",
        ),
        nj_option,
        cluster_option,
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    inputs = about.arguments.rpartition(" ")[0]
    notes = [f"{term}: {text}." for term, text in TERMS.items() if term in inputs]
    if name in DEFAULTS:
        notes.append(f"Options that are not given come from the setting {DEFAULTS[name]}.")
    return click.command(name, help="\n\n".join([f"Stage {about.number}: {about.summary}", *notes]))(command)


def _run_alone(name: str, files: tuple[Path, ...], options: dict[str, Any], nj: int, cluster: str | None) -> None:
    from emofactor.run.runner import workers_for
    from emofactor.util.progress import progress_bar

    if not fits(name, len(files)):
        raise click.UsageError(f"give {STAGES[name].arguments}")
    job = job_of(name, list(files), options)
    job.check_inputs()
    job.check_output()
    if name == "train-emotion-space" and job.neutral not in job.selection(labelled=True).column("emotion"):
        click.echo(
            f"warning: no class is '{job.neutral}', so eqs. 8 and 9 are skipped; name it with --neutral", err=True
        )
    with (
        closing(workers_for([job], nj, cluster, job.output.parent, alone=True)) as workers,
        progress_bar(name, 1) as show,
    ):
        job.execute(job.fingerprint(), workers, show, Cache())
        show(1)


@click.command()
@work_option
@nj_option
def report(work: Path, nj: int) -> None:
    """Stage 7: RESULTS.md, report.html, results.json, predictions, tables and figures."""
    with stage("report", work) as folder:
        plan = planning.refresh(folder, nj)
        key = planning.plan_key(folder)
        if folder.ledger.is_finished("report", key):
            tell_up_to_date("report")
        else:
            from emofactor.recipe.plan import Plan
            from emofactor.report.files import write_all

            folder.ledger.finish("report", key, write_all(plan or Plan(folder, nj), nj))
        print_result((folder.root / "RESULTS.md").read_text(encoding="utf-8"))
        page = folder.root / "report.html"
        if page.exists():
            click.echo(f"The report is {page}", err=True)


COMMANDS = [*(_stage_command(name, about) for name, about in STAGES.items()), report]
