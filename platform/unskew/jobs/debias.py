"""Debiasing: one variant of the model for each method, audited beside the base."""

from unskew.engine.resources import plan_training
from unskew.jobs.audit import audit
from unskew.jobs.contrasts import contrasts
from unskew.jobs.session import Session
from unskew.jobs.spec import DebiasJob
from unskew.jobs.variant import fit_notes
from unskew.result import Result


def debias(job: DebiasJob, session: Session) -> Result:
    if job.resources.fsdp:  # refused before the encoding, not after it
        plan_training(session.engine.cluster.start(), job.resources)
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
    computes = {model.label: engine.compute(model) for model in audited.models}
    found = contrasts(job.methods, plan.evaluations, computes, base.label)
    document = session.document(audited, **({"contrasts": found} if found else {}))
    return session.publish(session.register(document, job.register_as, made), audited)
