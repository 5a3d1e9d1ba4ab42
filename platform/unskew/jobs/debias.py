"""Debiasing: one variant of the model for each method, audited beside the base."""

from unskew.jobs.audit import audit
from unskew.jobs.session import Session
from unskew.jobs.spec.kinds import DebiasJob
from unskew.report.finished_run import Result


def debias(job: DebiasJob, session: Session) -> Result:
    """Controls are audited too, but are neither saved nor registered."""
    if job.resources.fsdp:  # too large a request is refused before the encoding, not after it
        session.runner.require_room(1)
    session.encode()
    (base,) = session.plan.models
    controls = [session.make(control, base) for variant in job.methods for control in variant.companions]
    debiased = [session.make(variant, base) for variant in job.methods]
    audited = audit([base, *controls, *debiased], session.plan.evaluations, session.engine)
    for model in debiased:
        session.save(model)
    document = session.document(audited, **session.contrasts(job.methods, audited, base))
    document = session.register(document, job.register_as, debiased)
    return session.publish(document, audited)
