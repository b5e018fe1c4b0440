"""A corpus's features or vectors in a work directory, computed if they are missing."""

from pathlib import Path

from emofactor.data import datadir
from emofactor.recipe import planning
from emofactor.recipe.experiment import BACKGROUND
from emofactor.recipe.plan import Plan
from emofactor.run.stage_lists import StageLists
from emofactor.stages import STAGES
from emofactor.store import exchange
from emofactor.store.workdir import WorkDir
from emofactor.system.settings import require
from emofactor.util.errors import UserError


def export(work: WorkDir, name: str, corpus: str, output: Path, nj: int) -> None:
    """An ark has the ids of the data directory. A CSV of emotion factors has each speaker and label."""
    plan = planning.refresh(work, nj) or Plan(work, nj)
    at_hand = [key for key, found in plan.corpora.items() if found.utterances]
    corpus = corpus or at_hand[0]
    require("corpus", [corpus], at_hand)
    goal = _goal(plan, name, corpus)
    planning.write_job_inputs(plan)
    lists = StageLists(work, key="")
    needed = plan.graph.behind([goal])
    for command in STAGES:
        if jobs := [job for job in needed if job.command == command]:
            listed = {job.output: job for job in lists.jobs(command)}  # as the user may have edited them
            lists.run_lines([listed.get(job.output, job) for job in jobs], nj, None)
    utterances = plan.corpora[corpus].utterances
    listed_as = {own: key for key, own in datadir.own_ids(work.root / "data" / corpus).items()}
    kaldi_ids = {u.key: listed_as[u.id] for u in utterances if u.id in listed_as}
    has_emotions = name not in plan.config.features and plan.config.representations[name].by_speaker
    labels = {u.key: exchange.Labels(u.speaker, u.emotion) for u in utterances} if has_emotions else None
    exchange.export(goal, output, labels, kaldi_ids)


def _goal(plan: Plan, name: str, corpus: str) -> Path:
    features = plan.config.features
    representations = plan.config.representations
    require("front end or representation", [name], [*features, *representations])
    if name in features:
        if obstacle := features[name].obstacle():
            raise UserError(f"{name} {obstacle}")
        return plan.chains.features(name, plan.corpora[corpus].utterances)
    lacks_background = representations[name].on_background and BACKGROUND not in plan.corpora
    if plan.recipe.makes_background or lacks_background:
        raise UserError(f"this work directory cannot make '{name}'; run a recipe with a system that uses it")
    return plan.vectors_of(name, corpus)
