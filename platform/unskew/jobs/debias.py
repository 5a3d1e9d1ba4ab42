"""Debiasing: one variant of the model for each method, audited beside the base."""

from unskew.jobs.audit import audit
from unskew.jobs.session import Session
from unskew.jobs.spec.kinds import DebiasJob
from unskew.result_file import Result


def debias(job: DebiasJob, session: Session) -> Result:
    if job.resources.fsdp:  # refused before the encoding, not after it
        session.runner.require_room(1)
    session.encode()
    plan, engine = session.plan, session.engine
    (base,) = plan.models
    controls = [session.make(own, base) for variant in job.methods for own in variant.companions]
    made = [session.make(variant, base) for variant in job.methods]
    audited = audit([base, *controls, *made], plan.evaluations, engine)
    for model in made:
        session.save(model)
    document = session.document(audited, **session.contrasts(job.methods, audited, base))
    return session.publish(session.register(document, job.register_as, made), audited)
