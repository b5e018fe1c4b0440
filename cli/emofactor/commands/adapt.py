"""`adapt`."""

from pathlib import Path

import click

from emofactor.commands.common import config_option, nj_option, pipes_option
from emofactor.commands.predict import NEW_FILE, channel_option, column_option, model_argument
from emofactor.commands.printing import print_result
from emofactor.store.atomic import refuse_existing


@click.command()
@model_argument
@click.argument("data", nargs=-1, required=True)
@click.option("--output", type=NEW_FILE, help="The model to write.")
@click.option("--suggest", type=click.IntRange(1, 1000), metavar="N", help="Print, as CSV, N segments to label next.")
@channel_option
@column_option
@config_option
@pipes_option
@nj_option
def adapt(
    model_path: str,
    data: tuple[str, ...],
    output: Path | None,
    suggest: int | None,
    channel: int | None,
    renaming: dict[str, str],
    config: Path | None,
    allow_pipes: bool,
    nj: int,
) -> None:
    """Adapt a model to your recordings.

    MODEL is general, general-large or a file. DATA is files, folders, tables or Kaldi data directories. If a table
    has an emotion column, its labels are learnt. Otherwise the source factor is estimated, which takes many speakers.
    """
    from emofactor.inference import adapting, inputs, suggesting
    from emofactor.inference.model import Model

    if bool(output) == bool(suggest):
        raise click.UsageError("give either --output or --suggest")
    refuse_existing(output)
    model = Model(model_path)
    model.require_emotions("adapt")
    recordings = inputs.labelled(data, allow_pipes, renaming, channel, config, "no model was made")
    model.fetch()
    if suggest:
        print_result(suggesting.as_csv(suggesting.suggest(model, recordings, suggest, nj)))
    elif output:
        adapted = adapting.adapt(model, recordings, nj)
        adapting.save(model, adapted, output)
        print_result("".join(f"{line}\n" for line in [*adapted.account, f"The model is {output}."]))
