"""What a job does about its files when its driver has joined a cluster, whose nodes share no disk with it."""

from unskew.data.images.content import file_of
from unskew.jobs.carried import carry
from unskew.jobs.local_files import LocalFiles, shared_folders, survey_of
from unskew.jobs.planning.plan import Plan
from unskew.jobs.spec.job import Job
from unskew.jobs.spec.kinds import AuditJob
from unskew.jobs.sweep.resume import SWEEP_FILE
from unskew.settings import validate
from unskew.storage.hashing import digest, digest_of
from unskew.storage.home import Home
from unskew.storage.paths import Place


def with_files_in_home(job: Job, home: Home) -> Job:
    """Copies the job's small local files into the home, where every node can read them, and gives the job on those.

    The copies are named by their content, so a sweep that is submitted again is the same sweep.
    """
    mounted = [str(folder) for folder in (home.root, home.data) if not folder.is_remote]
    local = LocalFiles.of(job, shared_folders(mounted))
    if not local.files:
        return job
    digests = {name: digest(file.read_bytes()) for name, file in local.files.items()}
    folder = carry(home, digest_of(digests), local.copy_to, for_good=not isinstance(job, AuditJob))
    return validate(type(job), local.document, "", folder)


def workers_paths(plan: Plan, out: Place) -> list[str]:
    """Lists what other nodes will read: the models, a sample of the images, and for trials all that the job names."""
    sources = [source for model in plan.models for source in model.base.sources]
    paths = [source.shared_path for source in sources if source.shared_path]
    for part in plan.all_parts:
        if images := part.needs.images:
            paths += [file_of(images[0].path), file_of(images[-1].path)]
    if plan.job.trial_count:
        paths += [*survey_of(plan.job).paths, str(out / SWEEP_FILE)]
    return list(dict.fromkeys(paths))
