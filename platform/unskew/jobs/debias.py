"""Debiasing: one variant of the model for each method, audited beside the base."""

from unskew.jobs.audit import audit
from unskew.jobs.session import Session
from unskew.jobs.spec import DebiasJob
from unskew.jobs.variant import fit_notes
from unskew.result import Result


def debias(job: DebiasJob, session: Session) -> Result:
    session.encode()
    plan, engine = session.plan, session.engine
    (base,) = plan.models
    made = []
    for variant in job.methods:
        patches = variant.make(base, plan.final_catalog, engine.compute)
        session.notes += fit_notes(variant.id, patches)
        made.append(base.patched(variant.id, patches, variant.exposure(plan.final_catalog)))
    audited = audit([base, *made], plan.evaluations, engine)
    for model in made:
        session.save(model)
    return session.finish(audited, job.register_as, made)
