"""A corpus's features or vectors in a work directory, computed if they are missing."""

from pathlib import Path

from emofactor.recipe.experiment import BACKGROUND
from emofactor.recipe.plan import Plan
from emofactor.recipe.runner import run_command
from emofactor.stages import STAGES
from emofactor.system.settings import require
from emofactor.util.errors import UserError


def made(plan: Plan, name: str, corpus: str, nj: int) -> Path:
    at_hand = [key for key, found in plan.corpora.items() if found.utterances]
    require("corpus", [corpus := corpus or at_hand[0]], at_hand)
    goal = _goal(plan, name, corpus)
    plan.key = ""  # these jobs are more than the marks of the recipe cover
    plan.write_lists()
    jobs = plan.graph.behind([goal])
    for command in STAGES:
        run_command(plan, command, jobs, nj, None)
    return goal


def _goal(plan: Plan, name: str, corpus: str) -> Path:
    features, representations, utterances = (
        plan.config.features,
        plan.config.representations,
        plan.corpora[corpus].utterances,
    )
    require("front end or representation", [name], [*features, *representations])
    if name in features:
        if obstacle := features[name].obstacle():
            raise UserError(f"{name} {obstacle}")
        return plan.chains.features(name, utterances)
    if plan.experiment.recipe.makes_background or (
        representations[name].on_background and BACKGROUND not in plan.corpora
    ):
        raise UserError(f"this work directory cannot make '{name}'; run a recipe with a system that uses it")
    return plan.vectors_of(name, corpus)
