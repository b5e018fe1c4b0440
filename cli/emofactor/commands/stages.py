"""The commands of stages 1 to 7."""

from pathlib import Path

import click

from emofactor.commands.common import cluster_option, nj_option, stage, work_option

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
        from emofactor.pipeline import models
        from emofactor.pipeline.plan import Plan
        from emofactor.pipeline.runner import run_command

        with stage(name, work) as folder:
            plan = Plan(folder, nj)
            run_command(name, plan.jobs, plan.graph, folder, nj, cluster)
            if name == "train-eigenvoices":
                models.save_background(plan)
            if name == "score":
                models.save(plan)

    return command


@click.command()
@work_option
@nj_option
def report(work: Path, nj: int) -> None:
    """Stage 7: RESULTS.md, report.html, results.json, predictions, tables and figures."""
    from emofactor.pipeline.plan import Plan
    from emofactor.report import publish

    with stage("report", work) as folder:
        click.echo(publish(Plan(folder, nj)))
        click.echo(f"The report is {folder.root / 'report.html'}", err=True)


COMMANDS = [*map(_stage_command, HELP), report]
