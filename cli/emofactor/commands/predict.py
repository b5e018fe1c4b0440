"""`predict` and `enroll`."""

import os
from contextlib import closing
from pathlib import Path

import click

from emofactor.commands.common import FILE, nj_option, pipes_option
from emofactor.commands.printing import INTERRUPTED, print_result
from emofactor.data.listing import Rejected
from emofactor.data.utterance import Utterance
from emofactor.store.atomic import refuse_existing
from emofactor.util.errors import raise_all
from emofactor.util.interrupts import uninterrupted

NEW_FILE = click.Path(dir_okay=False, path_type=Path)
model_argument = click.argument("model_path", metavar="MODEL")
audio_argument = click.argument("audio", nargs=-1, required=True)
channel_option = click.option("--channel", type=click.IntRange(1), help="Use only this channel; 1 is the left.")
adaptive_option = click.option(
    "--adaptive",
    is_flag=True,
    help="Estimate source and speaker factors from all of the recordings. A speaker column helps, but is optional.",
)
FORMATS = ("table", "csv", "json", "jsonl")
HINTED_BATCH = 10  # recordings


def _renaming(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    from emofactor.tables import columns

    renaming: dict[str, str] = {}
    for pair in pairs:
        name, equals, heading = (part.strip() for part in pair.partition("="))
        if not equals:
            raise click.BadParameter(f"write '{pair}' as NAME=COLUMN, such as path=Datei")
        if renaming.setdefault(name.lower(), heading) != heading:
            raise click.BadParameter(f"'{name}' is given twice")
    columns.check(renaming)
    return renaming


column_option = click.option(
    "--column",
    "renaming",
    metavar="NAME=COLUMN",
    multiple=True,
    callback=_renaming,
    help="A table's own heading for path, start, end, channel, ... Repeat it for each. 'start=' uses whole files.",
)


@click.command()
@model_argument
@audio_argument
@click.option("--profile", "profile_path", type=FILE, help="The speaker's profile, from 'emofactor enroll'.")
@click.option("--timeline", is_flag=True, help="One row for each segment: one speaker's continuous speech.")
@adaptive_option
@click.option("--format", "form", type=click.Choice(FORMATS, case_sensitive=False), default="table")
@click.option("--labels", type=NEW_FILE, help="Also write one recording's timeline as Audacity labels.")
@click.option("--rttm", type=NEW_FILE, help="Also write who speaks when in one recording, as RTTM.")
@click.option("--plot", type=NEW_FILE, help="Also draw one recording's timeline: FILE.png, .svg or .pdf.")
@channel_option
@column_option
@pipes_option
@nj_option
def predict(
    model_path: str,
    audio: tuple[str, ...],
    profile_path: Path | None,
    timeline: bool,
    adaptive: bool,
    form: str,
    labels: Path | None,
    rttm: Path | None,
    plot: Path | None,
    channel: int | None,
    renaming: dict[str, str],
    allow_pipes: bool,
    nj: int,
) -> None:
    """Print the emotion of each recording.

    MODEL is general, general-large or a file. AUDIO is files, folders, tables with a path column, lists of one path
    a line, or Kaldi data directories. A table's other columns are printed too. - is standard input: with --timeline,
    a WAV stream on it gets its rows as it arrives.
    """
    from emofactor.commands import live
    from emofactor.inference import inputs, output
    from emofactor.inference.model import Model
    from emofactor.inference.records import Request

    arguments = [live.PATH if argument == live.NAME else argument for argument in audio]
    entries = [entry for argument in arguments for entry in inputs.expand(argument, allow_pipes, renaming, channel)]
    if (labels or rttm or plot) and (not timeline or len(entries) > 1):
        raise click.UsageError("--labels, --rttm and --plot need --timeline and one recording")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError("--plot takes a name that ends in .png, .svg or .pdf")
    outputs = [os.path.realpath(path).casefold() for path in (labels, rttm, plot) if path]
    if len(set(outputs)) < len(outputs):
        raise click.UsageError("two of --labels, --rttm and --plot name the same file; give each its own")
    refuse_existing(labels, rttm, plot)
    if adaptive and profile_path:
        raise click.UsageError("give --adaptive or --profile, not both: each finds the speaker's factor in its own way")
    if profile_path:
        inputs.require_one_speaker(entries)
    model = Model(model_path)
    if labels or plot:
        model.require_emotions("--labels" if labels else "--plot")
    if adaptive:
        model.require_factors("--adaptive")
    profile = model.load_profile(profile_path) if profile_path else None
    for note in model.settings["notes"]:
        click.echo(f"warning: this model was trained on {note}", err=True)

    model.fetch(timeline)
    request = Request(model, entries, profile, timeline, adaptive)
    writer = output.record_writer(form, request.layout(), print_result)
    needs_all_audio = not timeline or adaptive or labels or rttm or plot
    if audio == (live.NAME,) and not needs_all_audio and (coding := live.live_coding()):
        live.follow(model.stream(profile, channel, sample_rate=coding.rate), coding, writer)
        return
    tally = output.Tally()
    try:
        with (
            closing(request.records(nj)) as by_entry,
            writer as write,
        ):
            for records in by_entry:
                with uninterrupted():  # so that the count is that of the printed rows
                    for record in records:
                        write(record)
                    tally.add(records)
    except KeyboardInterrupt:
        basis = ", with factors from these alone" if adaptive and tally.done else ""
        click.echo(f"interrupted; the first {tally.done} of {len(entries)} recordings are printed{basis}", err=True)
        raise click.exceptions.Exit(INTERRUPTED) from None
    if len(entries) >= HINTED_BATCH and not adaptive and not profile and model.emotions and model.system.factors:
        click.echo(
            "note: each recording was scored alone. If they share a source, --adaptive is more accurate", err=True
        )
    tally.raise_failures()
    if labels:
        output.write_labels(labels, records)
    if rttm:
        output.write_rttm(rttm, records)
    if plot:
        output.write_plot(plot, records, model.emotions)


@click.command()
@model_argument
@audio_argument
@click.option("--output", type=NEW_FILE, required=True, help="The profile to write.")
@channel_option
@column_option
@pipes_option
def enroll(
    model_path: str,
    audio: tuple[str, ...],
    output: Path,
    channel: int | None,
    renaming: dict[str, str],
    allow_pipes: bool,
) -> None:
    """Save a speaker's profile from three or more of their neutral recordings."""
    from emofactor.inference import inputs
    from emofactor.inference.model import Model

    refuse_existing(output)
    entries = [entry for argument in audio for entry in inputs.expand(argument, allow_pipes, renaming)]
    raise_all("no profile was made", (entry.error for entry in entries if isinstance(entry, Rejected)))
    inputs.require_one_speaker(entries)
    profile = Model(model_path).enroll([entry for entry in entries if isinstance(entry, Utterance)], channel)
    profile.save(output)
    if profile.recordings < 3:
        click.echo("warning: models are trained for profiles of three recordings; fewer give a noisier one", err=True)
    click.echo(f"{output}: a profile from {profile.recordings} recording(s)", err=True)
