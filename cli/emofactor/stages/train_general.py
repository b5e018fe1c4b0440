"""The back end of the system `general`, with the test by which `adapt` tells one speaker from many."""

from dataclasses import replace
from pathlib import Path

from emofactor.models.variety import fit_variety
from emofactor.stages import train_backend
from emofactor.stages.context import Context, Product
from emofactor.stages.job import Job
from emofactor.store.rows import Rows
from emofactor.system.classifier import ClassifierSettings
from emofactor.system.training import TrainingSet
from emofactor.util.arrays import Settings
from emofactor.util.records import to_tree

SYSTEM = "general"


def facts(job: Job) -> Settings:
    return train_backend.facts(replace(job, inputs=job.inputs[:1], options={"system": SYSTEM} | job.options))


def run(
    context: Context,
    source: Path,
    functionals: Path,
    keys: list[str],
    settings: ClassifierSettings,
    known: TrainingSet,
    about: Settings,
) -> Product:
    backend = train_backend.run(context, source, keys=keys, settings=settings, known=known, about=about)
    assert known.provenance
    # A copy at another speed sounds like another speaker.
    rows = zip(known.labels, known.provenance.conditions, strict=True)
    labelled = [row for row, (label, condition) in enumerate(rows) if label and condition != "speed"]
    vectors = Rows.of(functionals, [keys[row] for row in labelled], "features").table("vectors")
    variety = fit_variety(vectors, [known.provenance.speakers[row] for row in labelled])
    return backend._replace(tree=backend.tree | {"voices": to_tree(variety)})
