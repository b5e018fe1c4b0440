"""`evaluate`."""

import json
from pathlib import Path

import click

from emofactor.commands.common import config_option, nj_option, pipes_option
from emofactor.commands.predict import adaptive_option, channel_option, column_option, model_argument
from emofactor.commands.printing import print_result
from emofactor.util.errors import UserError


@click.command()
@model_argument
@click.argument("data", nargs=-1, required=True)
@adaptive_option
@click.option("--format", "form", type=click.Choice(["table", "json"], case_sensitive=False), default="table")
@channel_option
@column_option
@config_option
@pipes_option
@nj_option
def evaluate(
    model_path: str,
    data: tuple[str, ...],
    adaptive: bool,
    form: str,
    channel: int | None,
    renaming: dict[str, str],
    config: Path | None,
    allow_pipes: bool,
    nj: int,
) -> None:
    """Measure a model on labelled recordings.

    MODEL is general, general-large or a file. DATA is tables with the columns path, emotion and if possible speaker,
    or Kaldi data directories. The figures are those of 'emofactor predict'.
    """
    from emofactor.data.emotions import as_class
    from emofactor.inference import evaluating, inputs
    from emofactor.inference.model import Model
    from emofactor.report import evaluation

    model = Model(model_path)
    model.require_emotions("evaluate")
    if adaptive:
        model.require_factors("--adaptive")
    given = inputs.labelled(data, allow_pipes, renaming, channel, config, "nothing was measured")
    recordings = [u._replace(emotion=as_class(u.emotion, model.emotions)) for u in given]
    labels = {u.emotion for u in recordings} - {""}
    if not labels:
        raise UserError("no recording has a label; give a table with the columns path and emotion")
    if labels.isdisjoint(model.emotions):
        raise UserError(
            f"the model knows {', '.join(model.emotions)}, and none of the labels {', '.join(sorted(labels)[:20])};"
            " map them with labels.mapping in a --config file"
        )
    results = evaluating.scored(model, recordings, nj)
    figures = evaluation.record(model, results, adaptive)
    if form == "json":
        print_result(json.dumps(figures, indent=1, ensure_ascii=False) + "\n")
    else:
        print_result(evaluation.text(figures, results))
