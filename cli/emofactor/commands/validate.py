"""`validate`: every problem of a corpus at once, or its hours, speakers and classes."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import click

from emofactor.commands.common import FOLDER, config_option, log, nj_option, pipes_option, stage, tell_up_to_date
from emofactor.data.utterance import Utterance
from emofactor.recipe import planning
from emofactor.store.workdir import WorkDir

if TYPE_CHECKING:
    from emofactor.recipe.plan import Plan


@click.command()
@click.argument("corpus", required=False, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--work", type=FOLDER, envvar="EMOFACTOR_WORK", help="Check a prepared work directory, and plan its jobs."
)
@config_option
@pipes_option
@nj_option
def validate(corpus: Path | None, work: Path | None, config: Path | None, allow_pipes: bool, nj: int) -> None:
    """Stage 0: check a corpus, and print its hours, speakers and classes.

    CORPUS is a table, a folder sorted by emotion and speaker, or a Kaldi data directory.
    """
    if corpus:
        from emofactor.corpora import custom
        from emofactor.data.neutral import neutral_notes
        from emofactor.data.selection import Selection
        from emofactor.recipe.corpora import examine
        from emofactor.recipe.folds import own_split
        from emofactor.system import settings
        from emofactor.tables.dimensions import leave_out_unlearnable

        own = settings.load(config)
        listing = custom.read(corpus.absolute(), own.reading, allow_pipes)
        leave_out_unlearnable(listing)
        utterances = examine(corpus.name, "custom", listing, nj, None)
        lines = [_summary(corpus.name, utterances)]
        if any(u.split for u in utterances):
            _, protocol = own_split(Selection(utterances))
            lines.append(f"  {protocol}")
        click.echo("\n".join(lines))
        for note in listing.notes + neutral_notes({u.emotion for u in utterances}, own.labels.neutral):
            log.warning("%s", note)
    elif work:
        with stage("validate", work) as folder:
            _plan(folder, nj)
    else:
        raise click.UsageError("give a CORPUS, or --work")


def _plan(work: WorkDir, nj: int) -> None:
    plan = planning.refresh(work, nj)
    key = planning.plan_key(work)
    if work.ledger.is_finished("validate", key):
        tell_up_to_date("validate")
        return
    from emofactor.recipe.plan import Plan

    _describe(plan or Plan(work, nj))
    work.ledger.finish("validate", key, [])


def _describe(plan: "Plan") -> None:
    for found in plan.corpora.values():
        if found.utterances:
            summary = _summary(found.name, found.utterances.utterances)
        else:
            summary = f"{found.name}: {found.missing or found.title}"
        log.info("%s", summary)
        click.echo(summary)
        for note in found.notes:
            log.warning("%s: %s", found.name, note)


def _summary(name: str, utterances: Collection[Utterance]) -> str:
    from emofactor.tables.dimensions import by_dimension

    hours = sum(u.seconds for u in utterances) / 3600
    speakers = sorted({u.speaker for u in utterances})
    named = f" ({', '.join(speakers)})" if len(speakers) <= 24 else ""
    lines = [f"{name}: {len(utterances)} recordings, {hours:.2f} hours, {len(speakers)} speakers{named}"]
    for title, field in (("classes", "emotion"), ("languages", "language"), ("splits", "split")):
        counts = Counter(getattr(u, field) for u in utterances if getattr(u, field))
        if counts:
            listed = ", ".join(f"{value} {count}" for value, count in sorted(counts.items()))
            lines.append(f"  {title} ({len(counts)}): {listed}")
    for name, rated in by_dimension(utterances).items():
        ratings = [rating for _, rating in rated]
        lines.append(f"  {name}: {len(ratings)} ratings from {min(ratings):g} to {max(ratings):g}")
    return "\n".join(lines)
