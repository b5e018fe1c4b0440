"""`adapt`."""

from pathlib import Path

import click

from emofactor.commands.common import config_option, nj_option, pipes_option
from emofactor.commands.predict import NEW_FILE, channel_option, column_option, model_argument
from emofactor.commands.printing import print_result
from emofactor.data.utterance import Utterance
from emofactor.store.atomic import refuse_existing
from emofactor.util.errors import UserError, raise_all


@click.command()
@model_argument
@click.argument("data", nargs=-1, required=True)
@click.option("--output", type=NEW_FILE, help="The model to write.")
@click.option("--suggest", type=click.IntRange(1, 1000), metavar="N", help="Print, as CSV, N clips to label next.")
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

    MODEL is general, or a file. DATA is files, folders, tables or Kaldi data directories. If a table has an emotion
    column, its labels are learnt. Otherwise the audio is taken for mostly ordinary speech of many people.
    """
    from emofactor.inference import adapting, inputs
    from emofactor.inference.model import Model, as_utterance
    from emofactor.speech import segmentation
    from emofactor.system import settings
    from emofactor.tables import dimensions
    from emofactor.util.text import csv_text

    if bool(output) == bool(suggest):
        raise click.UsageError("give either --output or --suggest")
    refuse_existing(output)
    model, own = Model(model_path), settings.load(config)
    model.require_emotions("adapt")
    entries = [entry for argument in data for entry in inputs.expand(argument, allow_pipes, own.columns | renaming)]
    raise_all("no model was made", (entry.error for entry in entries if not isinstance(entry, Utterance)))
    recordings = [as_utterance(entry, channel) for entry in entries]
    recordings = [u._replace(emotion=own.labels.mapping.get(u.emotion, u.emotion)) for u in recordings]
    if dimensions.are_ratings(u.emotion for u in recordings):
        raise UserError("these labels are ratings, and adapt learns classes; train on them with 'emofactor run custom'")
    recordings = inputs.distinct(recordings)
    segmentation.fetch()
    if suggest:
        rows = [
            [
                str(Path(u.path).absolute()),
                f"{u.start:.2f}",
                f"{u.end:.2f}",
                "" if u.channel is None else u.channel + 1,
                u.speaker,
                "",
                guess,
            ]
            for u, guess in adapting.suggest(model, recordings, suggest, nj)
        ]
        print_result(csv_text([["path", "start", "end", "channel", "speaker", "emotion", "guess"], *rows]))
    elif output:
        adapted = adapting.adapt(model, recordings, nj)
        adapting.save(model, adapted, output)
        print_result("".join(f"{line}\n" for line in [*adapted.account, f"The model is {output}."]))
