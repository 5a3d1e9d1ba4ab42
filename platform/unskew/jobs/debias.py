"""Debiasing: one variant of the model for each method, audited beside the base."""

from unskew.jobs.audit import audit
from unskew.jobs.session import Session
from unskew.jobs.spec import DebiasJob
from unskew.result import Result


def debias(job: DebiasJob, session: Session) -> Result:
    session.encode()
    plan, engine = session.plan, session.engine
    (base,) = plan.models
    variants = []
    for method, recipe in zip(job.methods, plan.recipes, strict=True):
        patch = recipe.make(engine.compute(base))
        if (fit := patch.origin.get("fit", {})).get("stopped"):
            session.notes.append(f"{method.id} kept step {fit['steps']} and stopped: {fit['stopped']}.")
        variants.append(base.patched(method.id, patch, recipe.exposure))
    audited = audit([base, *variants], plan.evaluations, engine)
    for variant in variants:
        session.save(variant)
    return session.finish(audited, job.register_as)
