"""`predict` and `enroll`."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from emofactor.commands.common import FILE, nj_option, pipes_option
from emofactor.corpora.utterance import Utterance
from emofactor.errors import UserError, raise_all
from emofactor.store.atomic import refuse_existing

NEW_FILE = click.Path(dir_okay=False, path_type=Path)
model_argument = click.argument("model_path", metavar="MODEL", type=FILE)
audio_argument = click.argument("audio", nargs=-1, required=True)
channel_option = click.option("--channel", type=click.IntRange(1), help="Use only this channel; 1 is the left.")


@click.command()
@model_argument
@audio_argument
@click.option("--profile", "profile_path", type=FILE, help="The speaker's profile, from 'emofactor enroll'.")
@click.option("--timeline", is_flag=True, help="One row for each stretch of speech on each channel.")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"], case_sensitive=False), default="table")
@click.option("--labels", type=NEW_FILE, help="Also write one recording's timeline as Audacity labels.")
@click.option("--plot", type=NEW_FILE, help="Also draw one recording's timeline: FILE.png, .svg or .pdf.")
@channel_option
@pipes_option
@nj_option
def predict(
    model_path: Path,
    audio: tuple[str, ...],
    profile_path: Path | None,
    timeline: bool,
    form: str,
    labels: Path | None,
    plot: Path | None,
    channel: int | None,
    allow_pipes: bool,
    nj: int,
) -> None:
    """Print the emotion of each recording.

    AUDIO is files, folders, tables with a path column, lists of one path a line, or Kaldi data directories.
    """
    from emofactor.inference import inputs, output
    from emofactor.inference.model import Model, as_utterance
    from emofactor.pipeline.workers import local_workers

    entries = [(argument, entry) for argument in audio for entry in inputs.expand(argument, allow_pipes)]
    if (labels or plot) and (not timeline or len(entries) > 1):
        raise click.UsageError("--labels and --plot need --timeline and one recording")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError("--plot takes a name that ends in .png, .svg or .pdf")
    refuse_existing(labels, plot)
    if profile_path:
        inputs.require_one_speaker(entry for _, entry in entries)
    model = Model(model_path)
    profile = model.load_profile(profile_path) if profile_path else None
    for note in model.settings["notes"]:
        click.echo(f"warning: this model was trained on {note}", err=True)

    def records_of(item: tuple[str, Utterance | str]) -> list[dict[str, Any]]:
        if isinstance(entry := item[1], str):
            return [{"path": item[0], "error": entry}]
        u = as_utterance(entry, channel)
        place: dict[str, Any] = {
            "path": u.path,
            "start": u.start if u.start or u.end else None,
            "end": u.end,
            "channel": None if u.channel is None else u.channel + 1,
        }
        try:
            found = [
                asdict(result) for result in (model.timeline(u, profile) if timeline else [model.predict(u, profile)])
            ]
        except UserError as error:
            found = [{"error": str(error)}]
        return [{name: value for name, value in (place | fields).items() if value is not None} for fields in found]

    with closing(local_workers(min(nj, len(entries)))) as workers:
        records = [record for found in workers.map(records_of, entries, ahead=16) for record in found]
    click.echo(output.render(records, model.emotions, form).encode(errors="backslashreplace"), nl=False)
    errors = [record["error"] for record in records if "error" in record]
    raise_all(f"{len(errors)} of {len(entries)} got no emotion", errors)
    if labels:
        output.write_labels(labels, records)
    if plot:
        output.write_plot(plot, records, model.emotions)


@click.command()
@model_argument
@audio_argument
@click.option("--output", type=NEW_FILE, required=True, help="The profile to write.")
@channel_option
@pipes_option
def enroll(model_path: Path, audio: tuple[str, ...], output: Path, channel: int | None, allow_pipes: bool) -> None:
    """Save a speaker's profile from three or more of their neutral recordings."""
    from emofactor.inference import inputs
    from emofactor.inference.model import Model, as_utterance

    refuse_existing(output)
    entries = [entry for argument in audio for entry in inputs.expand(argument, allow_pipes)]
    raise_all("no profile was made", (entry for entry in entries if isinstance(entry, str)))
    recordings = [as_utterance(entry, channel) for entry in entries if not isinstance(entry, str)]
    inputs.require_one_speaker(recordings)
    Model(model_path).enroll(recordings).save(output)
    if len(recordings) < 3:
        click.echo("warning: models are trained for profiles of three recordings; fewer give a noisier one", err=True)
    click.echo(f"{output}: a profile from {len(recordings)} recording(s)", err=True)
