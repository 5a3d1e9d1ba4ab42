"""The first run of a recurring audit, which has no earlier run to be compared with."""

from unskew.jobs.spec.job import Job
from unskew.jobs.spec.kinds import AuditJob
from unskew.progress import Progress
from unskew.storage.paths import Place


def without_rules_on_empty_series(job: Job, series: Place) -> Job:
    """Leaves out an audit's rules against its own series, if that has no finished run yet.

    Reading a job turns a series into its latest run, so a rule that still names the series has found none. A gate keeps
    all its rules, since nothing may be promoted for want of a comparison.
    """
    if not isinstance(job, AuditJob) or not job.rules:
        return job
    kept = tuple(rule for rule in job.rules if rule.against != str(series))
    if len(kept) == len(job.rules):
        return job
    Progress().say(f"This is the first run of {series.name}, so the rules against that series start with the next")
    return job.model_copy(update={"rules": kept or None})
