"""The commands of stages 1 to 7."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from emofactor.commands.common import cluster_option, nj_option, stage, unless_current, work_option

if TYPE_CHECKING:
    from emofactor.pipeline.plan import Plan

HELP = {
    "extract-features": "Stage 1: frames or vectors of every recording.",
    "train-ubm": "Stage 2: universal background models.",
    "accumulate-stats": "Stage 3: Baum-Welch statistics.",
    "train-eigenvoices": "Stage 4: the speaker subspace U.",
    "train-tv": "Stage 4: the total variability matrix T of each fold.",
    "train-emotion-space": "Stage 4: the emotion matrix V of each fold.",
    "extract-factors": "Stage 5: emotion factors, i-vectors and supervectors.",
    "train-backend": "Stage 6: the classifiers of each fold.",
    "score": "Stage 6: scores, their calibration, and the saved models.",
}


def _stage_command(name: str) -> click.Command:
    @click.command(name, help=HELP[name])
    @work_option
    @nj_option
    @cluster_option
    def command(work: Path, nj: int, cluster: str | None) -> None:
        def run(plan: "Plan") -> list[str]:
            from emofactor.pipeline import models
            from emofactor.pipeline.runner import run_command

            return run_command(name, plan.jobs, plan.graph, plan.work, nj, cluster) + models.save(plan, name)

        with stage(name, work) as folder:
            unless_current(name, folder, nj, run)

    return command


@click.command()
@work_option
@nj_option
def report(work: Path, nj: int) -> None:
    """Stage 7: RESULTS.md, report.html, results.json, predictions, tables and figures."""

    def run(plan: "Plan") -> list[str]:
        from emofactor.report.files import write_all

        return write_all(plan)

    with stage("report", work) as folder:
        unless_current("report", folder, nj, run)
        click.echo((folder.root / "RESULTS.md").read_bytes())
        click.echo(f"The report is {folder.root / 'report.html'}", err=True)


COMMANDS = [*map(_stage_command, HELP), report]
