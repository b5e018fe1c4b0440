"""The commands of stages 1 to 7. Given files, each does one job; given a work directory, all of its jobs there."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from emofactor.commands.common import FILE, FOLDER, cluster_option, nj_option, stage, unless_current, work_option
from emofactor.commands.printing import print_result
from emofactor.stages import STAGES, Stage
from emofactor.util.cache import Cache
from emofactor.util.errors import UserError

if TYPE_CHECKING:
    from emofactor.recipe.plan import Plan

OVERLAP_BYTES = 1 << 31  # to hash larger inputs beside the work would take 100 MB more
EXISTING = click.Path(exists=True, path_type=Path)
TERMS = {
    "DATA": "a table, a folder or a data directory",
    "FEATS": "an archive of features, a folder of them, or an ark or scp",
    "FUNCTIONALS": "the features of that name, of the same recordings. A table needs a column 'corpus'",
    "MODEL STATS": "a TV, an emotion SPACE or a UBM; then its statistics, or the features",
    "VECTORS...": "an archive, an ark or an scp; several are fused",
    "ARCHIVE...": "the back end, its calibration, and the TV, SPACE or UBM behind its vectors",
}
OPTIONS: dict[str, dict[str, Any]] = {
    "features": {"default": "sdc112", "help": "A front end of the settings, such as sdc67, functionals or encoder."},
    "allow-pipes": {"is_flag": True, "help": "Run the commands in a wav.scp."},
    "mixtures": {"type": int, "help": "Gaussians."},
    "growth-iterations": {"type": int, "help": "EM iterations on a sample, at each doubling."},
    "frames-per-gaussian": {"type": int, "help": "The size of that sample."},
    "iterations": {"type": int, "help": "EM iterations."},
    "variance-floor": {"type": float, "help": "Times the global variance. Above 1, all Gaussians share it."},
    "prune": {"type": float, "help": "Posteriors below this share of a frame's best are dropped."},
    "most-frames-per-gaussian": {"type": int, "help": "With more, only every nth recording is used. 0 uses all."},
    "rank": {"type": int, "help": "The number of factors."},
    "representation": {"help": "An entry of the settings' representations."},
    "backend": {"help": "An entry of the settings' back ends, such as gb, plda or svm.  [default: the system's]"},
    "system": {"help": "Take the back end and the scaling from this system.  [default: light]"},
    "scaling": {"type": click.Choice(["none", "standard", "length"]), "help": "Of the vectors."},
    "speaker-norm": {"type": click.Choice(["none", "enrolled", "pooled"]), "help": "[default: none]"},
    "unit": {"type": click.Choice(["oracle", "context"]), "help": "Score each recording with its neighbours."},
    "target": {"type": click.Choice(["emotion", "language", "dimensions"]), "help": "[default: emotion]"},
    "familiarity": {"type": bool, "help": "Learn how unlike the training set a recording is.  [default: yes]"},
    "neutral": {"help": "The neutral class.  [default: labels.neutral]"},
    "data": {"type": EXISTING, "help": "Says who speaks, for speaker normalisation."},
    "utterances": {"type": FILE, "metavar": "LIST", "help": "Use only the ids that start the lines of this file."},
    "within": {
        "type": FILE,
        "metavar": "LIST",
        "help": "Fit the scaling on this larger list, without its labels. Folds then share a ridge's Gram matrix.",
    },
    "seed": {"type": click.IntRange(0, 2**31 - 1), "help": "[default: 0]"},
    "config": {"type": FILE, "help": "YAML settings, laid over those in conf/."},
    "name": {"help": "The system's name.  [default: the file's]"},
    "corpus": {"multiple": True, "help": "The title of a corpus that it was trained on."},
    "note": {"multiple": True, "help": "What predict should warn that it was trained on."},
}
TAKES = {
    "extract-features": "features allow-pipes utterances seed config",
    "train-ubm": "mixtures growth-iterations frames-per-gaussian iterations variance-floor prune"
    " most-frames-per-gaussian utterances seed config",
    "accumulate-stats": "utterances",
    "train-eigenvoices": "rank iterations utterances seed config",
    "train-tv": "rank iterations utterances seed config",
    "train-emotion-space": "representation neutral utterances config",
    "extract-factors": "representation speaker-norm unit neutral data utterances config",
    "train-backend": "backend system scaling speaker-norm target familiarity neutral utterances within seed config",
    "train-general": "neutral utterances config",
    "score": "neutral data utterances config",
    "calibrate": "target utterances config",
    "make-model": "name corpus note",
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
            _run_alone(
                name, files, {key: value for key, value in options.items() if value not in (None, ())}, nj, cluster
            )
        elif files or not work or about.part_of:
            raise click.UsageError(f"give {about.arguments}" + ", or else --work" * (not about.part_of))
        elif set(typed) - {"work"}:
            raise click.UsageError("with --work, the recipe's settings hold; change them in its --config file")
        else:
            with stage(name, work) as folder:
                unless_current(name, folder, nj, lambda plan: _run_in_recipe(plan, name, nj, cluster))

    decorators = [
        click.argument("files", nargs=-1, type=click.Path(path_type=Path), metavar=about.arguments),
        *(click.option(f"--{option}", **OPTIONS[option]) for option in TAKES[name].split()),
        click.option(
            "--work",
            type=FOLDER,
            envvar="EMOFACTOR_WORK",
            hidden=bool(about.part_of),
            help="Instead of files: do all of this command's jobs in a recipe's work directory.",
        ),
        nj_option,
        cluster_option,
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    inputs = about.arguments.rpartition(" ")[0]
    notes = [f"{term}: {text}." for term, text in TERMS.items() if term in inputs]
    notes += [f"Options that are not given come from the setting {DEFAULTS[name]}."] if name in DEFAULTS else []
    return click.command(name, help="\n\n".join([f"Stage {about.number}: {about.summary}", *notes]))(command)


def _run_alone(name: str, files: tuple[Path, ...], options: dict[str, Any], nj: int, cluster: str | None) -> None:
    expected = STAGES[name].arguments.split()
    if len(files) < len(expected) or (len(files) > len(expected) and "..." not in STAGES[name].arguments):
        raise click.UsageError(f"give {STAGES[name].arguments}")
    *inputs, output = files
    for path in inputs:
        if not path.exists():
            raise UserError(f"{path}: no such file or folder")
    from emofactor.recipe.runner import workers_for
    from emofactor.stages.job import Job
    from emofactor.store.rows import parts
    from emofactor.util.progress import progress_bar

    data = {"data": inputs.pop()} if "DATA" in expected else {}
    job = Job(name, tuple(inputs), output, options | data, nj)
    job.check_output()
    with (
        ThreadPoolExecutor(1) as spare,
        closing(workers_for([job], nj, cluster, output.parent, alone=True)) as workers,
        progress_bar(name, 1) as show,
    ):
        size = sum(part.stat().st_size for path in inputs for part in parts(path) if part.exists())
        if nj > 1 and 0 < size < OVERLAP_BYTES:  # a second core hashes them while the first loads the kernels
            job.module.facts(job)
            job.execute(spare.submit(job.fingerprint).result, workers, show, Cache())
        else:
            job.execute(partial(str, job.fingerprint()), workers, show, Cache())
        show(1)


def _run_in_recipe(plan: "Plan", name: str, nj: int, cluster: str | None) -> list[Path]:
    from emofactor.recipe import models
    from emofactor.recipe.runner import run_command

    archives = run_command(plan, name, plan.jobs, nj, cluster)
    return archives + models.publish(plan, archives)


@click.command()
@work_option
@nj_option
def report(work: Path, nj: int) -> None:
    """Stage 7: RESULTS.md, report.html, results.json, predictions, tables and figures."""

    def run(plan: "Plan") -> list[Path]:
        from emofactor.report.files import write_all

        return write_all(plan, nj)

    with stage("report", work) as folder:
        unless_current("report", folder, nj, run)
        print_result((folder.root / "RESULTS.md").read_text(encoding="utf-8"))
        if (page := folder.root / "report.html").exists():
            click.echo(f"The report is {page}", err=True)


COMMANDS = [*(_stage_command(name, about) for name, about in STAGES.items()), report]
