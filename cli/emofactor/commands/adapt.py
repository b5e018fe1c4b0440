"""`adapt`."""

from pathlib import Path

import click

from emofactor.commands.common import config_option, nj_option, pipes_option
from emofactor.commands.predict import NEW_FILE, channel_option, column_option, model_argument
from emofactor.commands.printing import print_result
from emofactor.store.atomic import refuse_existing

PAGE_SUFFIXES = (".html", ".htm")


@click.command()
@model_argument
@click.argument("data", nargs=-1, required=True)
@click.option("--output", type=NEW_FILE, help="The model to write; with --suggest, a page for labelling.")
@click.option("--suggest", type=click.IntRange(1, 1000), metavar="N", help="Choose N segments to label next.")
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

    --suggest prints its segments as CSV. With --output PAGE.html it writes a page on which to hear and label them.
    """
    from emofactor.inference import adapting, inputs, suggesting, suggestions_page
    from emofactor.inference.model import Model

    if not output and not suggest:
        raise click.UsageError("give either --output or --suggest")
    if output and bool(suggest) != (output.suffix.lower() in PAGE_SUFFIXES):
        raise click.UsageError("give either --output MODEL, or --suggest N with --output PAGE.html")
    refuse_existing(output)
    model = Model(model_path)
    model.require_emotions("adapt")
    recordings = inputs.labelled(data, allow_pipes, renaming, channel, config, "no model was made")
    model.fetch()
    if suggest and output:
        segments = [own.segment for own in suggesting.suggest(model, recordings, suggest, nj)]
        suggestions_page.write(output, segments, model.emotions, nj)
        print_result(f"Open {output} in a browser, label its {len(segments)} segment(s), and save the labels.\n")
    elif suggest:
        print_result(suggesting.as_csv(suggesting.suggest(model, recordings, suggest, nj)))
        click.echo("To hear and label them in a browser, add --output PAGE.html.", err=True)
    elif output:
        adapted = adapting.adapt(model, recordings, nj)
        adapting.save(model, adapted, output)
        print_result("".join(f"{line}\n" for line in [*adapted.account, f"The model is {output}."]))
