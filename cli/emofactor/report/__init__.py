"""Stage 7: from scores to tables, figures and the page."""

from emofactor import __version__
from emofactor.errors import UserError
from emofactor.pipeline.plan import Plan
from emofactor.pipeline.runner import require
from emofactor.store.fingerprint import fingerprint


def publish(plan: Plan) -> str:
    """Write the results unless they are up to date, and return RESULTS.md."""
    if not plan.rows:
        raise UserError(f"the {plan.experiment.name} recipe has nothing to score")
    require(plan.jobs, plan.work)
    rows = [
        (
            r.task.name,
            r.system,
            r.norm,
            [
                (f.fold, f.scores, f.calibration, f.test.column(r.task.target), f.test.column("speaker"))
                for f in r.folds
            ],
        )
        for r in plan.rows
    ]
    corpora = [(corpus.title, corpus.notes) for corpus in plan.corpora.values()]
    key = fingerprint(
        __version__, plan.experiment.name, plan.experiment.seed, rows, corpora, sorted(plan.absent.items())
    )
    if not plan.work.is_current("report", key):
        from emofactor.report.files import write_all

        plan.work.mark_current("report", key, write_all(plan))
    return (plan.work.root / "RESULTS.md").read_text(encoding="utf-8")
