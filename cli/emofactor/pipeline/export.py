"""Exporting a corpus's features or vectors."""

from collections.abc import Iterator
from pathlib import Path

from emofactor.arrays import Array
from emofactor.errors import UserError, unknown
from emofactor.features import missing_extra
from emofactor.pipeline.experiment import BACKGROUND
from emofactor.pipeline.jobs import STAGES, Rows
from emofactor.pipeline.plan import Plan
from emofactor.pipeline.runner import run_command
from emofactor.pipeline.selection import Selection
from emofactor.steps.reading import read_frames, read_vectors
from emofactor.store.exchange import WRITERS, check_output


def export_rows(plan: Plan, name: str, corpus: str, output: Path, nj: int) -> None:
    check_output(output)
    at_hand = [key for key, found in plan.corpora.items() if found.utterances]
    if (corpus := corpus or at_hand[0]) not in at_hand:
        raise unknown("corpus", corpus, at_hand)
    utterances = plan.corpora[corpus].utterances
    rows = _rows(plan, name, utterances)
    jobs = plan.graph.behind(rows.archives)
    for command in STAGES:
        if any(job.step.command == command and not job.output.path.exists() for job in jobs):
            run_command(command, jobs, plan.graph, plan.work, nj, None)
    framed = plan.settings["features"].get(name, {}).get("type") == "cepstra"

    def entries() -> Iterator[tuple[str, Array]]:
        for block in rows.blocks():
            arrays = read_frames(rows.take(block)) if framed else read_vectors(rows.take(block))
            yield from zip((utterances.utterances[row].id for row in block), arrays, strict=True)

    WRITERS[output.suffix.lower()](output, entries())


def _rows(plan: Plan, name: str, utterances: Selection) -> Rows:
    features, representations = plan.settings["features"], plan.settings["representations"]
    if name in features:
        if obstacle := missing_extra(features[name]["type"]):
            raise UserError(f"{name} {obstacle}")
        if features[name].get("path") == "":
            raise UserError(f"{name} needs features.{name}.path in the --config file")
        if features[name]["type"] == "encoder" and not features[name]["revision"]:
            raise UserError(f"this work directory has no encoder; run its recipe with --systems {name}")
        return plan.chains.features(name, utterances)
    if name not in representations:
        raise unknown("front end or representation", name, [*features, *representations])
    if plan.experiment.name == BACKGROUND or (
        "features" not in representations[name] and BACKGROUND not in plan.corpora
    ):
        raise UserError(f"this work directory cannot make '{name}'; run a recipe with a system that uses it")
    return plan.chains.vectors(name, plan.final_training(), utterances)
