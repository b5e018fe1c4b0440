"""`export`: features, vectors and UBMs for Kaldi or a spreadsheet."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from emofactor.commands.common import FOLDER, config_option, nj_option, pipes_option, stage

if TYPE_CHECKING:
    from emofactor.store.exchange import Labels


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
@click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="For an ARCHIVE as CSV: the corpus that gives the columns speaker and emotion.",
)
@config_option
@pipes_option
@nj_option
def export(
    name: str,
    output: Path,
    corpus: str,
    work: Path | None,
    data: Path | None,
    config: Path | None,
    allow_pipes: bool,
    nj: int,
) -> None:
    """Write features, vectors or scores as Kaldi ark/scp or CSV, or a UBM in Kaldi's text form.

    Give an ARCHIVE. Or give --work and the NAME of a front end (sdc67, sdc112, mfcc12, functionals, smile, encoder)
    or of a representation (ivector, emotion-factors, supervector), which is fitted as in the saved models.
    """
    from emofactor.store import exchange

    is_archive = not work or "." in name or "/" in name
    if data and not (is_archive and output.suffix.lower() == ".csv"):
        raise click.UsageError("--data is for an ARCHIVE that is written as CSV")
    if not work or is_archive:
        exchange.export(Path(name), output, _labels(Path(name), data, config, allow_pipes) if data else None)
        return
    from emofactor.recipe.export import export as export_from_work

    exchange.check_output(output)
    with stage("export", work) as folder:
        export_from_work(folder, name, corpus, output, nj)


def _labels(source: Path, data: Path, config: Path | None, allow_pipes: bool) -> dict[str, "Labels"]:
    from emofactor.stages import manifest
    from emofactor.store.exchange import Labels
    from emofactor.store.rows import Rows
    from emofactor.system import settings

    found = manifest.read(data, settings.load(config).reading, labelled=True, allow_pipes=allow_pipes)
    return {u.key: Labels(u.speaker, u.emotion) for u in manifest.look_up(found, Rows.of(source, None).keys, data)}
