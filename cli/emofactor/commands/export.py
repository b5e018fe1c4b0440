"""`export`: features and vectors for Kaldi or a spreadsheet."""

from pathlib import Path

import click

from emofactor.commands.common import nj_option, stage, work_option


@click.command()
@click.argument("name")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="FILE.ark (FILE.scp is written too) or FILE.csv.",
)
@click.option("--corpus", default="", help="Which data directory, if there are several.")
@work_option
@nj_option
def export(name: str, output: Path, corpus: str, work: Path, nj: int) -> None:
    """Write features or vectors as Kaldi ark/scp or CSV.

    NAME is a front end (sdc67, sdc112, mfcc12, functionals, smile, encoder) or a representation (ivector,
    emotion-factors, supervector), fitted as in the saved models. What is missing is computed.
    """
    from emofactor.pipeline.export import export_rows
    from emofactor.pipeline.plan import Plan

    with stage("export", work) as folder:
        export_rows(Plan(folder, nj), name, corpus, output, nj)
