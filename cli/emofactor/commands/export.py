"""`export`: features, vectors and UBMs for Kaldi or a spreadsheet."""

from pathlib import Path

import click

from emofactor.commands.common import FOLDER, nj_option, stage


@click.command()
@click.argument("name", metavar="ARCHIVE_OR_NAME")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="FILE.ark (FILE.scp is written too) or FILE.csv. A UBM takes any name.",
)
@click.option("--corpus", default="", help="Which data directory, if there are several.")
@click.option("--work", type=FOLDER, envvar="EMOFACTOR_WORK", help="The work directory, for a NAME.")
@nj_option
def export(name: str, output: Path, corpus: str, work: Path | None, nj: int) -> None:
    """Write features, vectors or scores as Kaldi ark/scp or CSV, or a UBM in Kaldi's text form.

    Give an ARCHIVE. Or give --work and the NAME of a front end (sdc67, sdc112, mfcc12, functionals, smile, encoder)
    or of a representation (ivector, emotion-factors, supervector), which is fitted as in the saved models.
    """
    from emofactor.store import exchange

    if not work or "." in name or "/" in name:
        exchange.export(Path(name), output)
        return
    from emofactor.recipe.export import made

    exchange.check_output(output)
    with stage("export", work) as folder:
        exchange.export(made(folder, name, corpus, nj), output)
