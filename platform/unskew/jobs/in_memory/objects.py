"""Models that are Python objects: how a job names them, and what such a job cannot do."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from unskew.engine.cache.embeddings import EmbeddingCache
from unskew.errors import InputError, JobError
from unskew.jobs.planning.parts import steps_of
from unskew.jobs.spec.job import Job
from unskew.jobs.spec.model_ref import ModelRef
from unskew.models.folder import Parts
from unskew.models.objects import LentObject, lending
from unskew.storage.home import Home

_INSTEAD = "save it as a checkpoint, and name that"


class _Origin(NamedTuple):
    named: ModelRef
    parts: Parts


_LOADED: WeakKeyDictionary[Any, _Origin] = WeakKeyDictionary()


def remember_origin(loaded: Any, named: ModelRef, parts: Parts) -> None:
    """Notes what `unskew.load` made an object from, so that no job judges it on what it was fitted on."""
    with suppress(TypeError):  # a plug-in's object may have no hash
        _LOADED[loaded] = _Origin(named, parts)


@dataclass
class JobObjects:
    """The objects that one job was given. They are lent until it is closed."""

    home: Home
    _refs: list[str] = field(default_factory=list)
    _loans: ExitStack = field(default_factory=ExitStack)

    def named(self, encoder: Any, *, has_index: bool) -> dict[str, Any]:
        """Gives the `ref` and the default `label` by which the job knows an object."""
        if isinstance(encoder, type):
            raise InputError(f"{encoder.__name__} is a class; give an instance of it")
        if not callable(getattr(encoder, "encode_text", None)):
            raise InputError(
                "should be a reference, or an object with `encode_text` and `encode_image`, and this "
                f"{type(encoder).__name__} has no `encode_text`"
            )
        origin = _origin_of(encoder)
        if origin and origin.parts.base.family.runs_on != "worker":  # it holds no weights that could have changed
            return origin.named.model_dump(exclude_defaults=True)
        lent = LentObject(encoder, has_index, origin.parts.seen) if origin else LentObject(encoder, has_index)
        ref = self._loans.enter_context(lending(lent))
        self._refs.append(ref)
        return {"ref": ref, "label": origin.named.label if origin else lent.name}

    def kept_in_process(self, job: Job) -> Job:
        """Refuses what an object cannot do. The job that it gives stays here, even if the caller has started Ray."""
        if not self._refs:
            return job
        if getattr(job, "register_as", None):
            raise InputError(f"register: a Python object has no weights that the registry could hold; {_INSTEAD}")
        if trained := [step.name for step in steps_of(job) if step.trains]:
            raise InputError(
                f"{trained[0]} trains, and a Python object cannot be trained; use a closed-form method, or {_INSTEAD}"
            )
        key = "runner" if job.resources.runner == "ray" else job.resources.asks_for_several
        if key:
            raise InputError(
                f"resources.{key} asks for Ray, and a Python object runs only in this process; leave it out, "
                f"or {_INSTEAD}"
            )
        return job.model_copy(update={"resources": job.resources.model_copy(update={"runner": "local"})})

    def close(self) -> None:
        """Lets go of the objects, and deletes their embeddings, which no later job could use."""
        self._loans.close()
        if not self._refs:
            return
        cache = EmbeddingCache.of(self.home)
        with suppress(InputError, JobError):  # they only take room
            for tower in (self.home.cache / "embeddings").entries(missing_ok=True):
                if cache.about(tower.name).get("origin") in self._refs:
                    tower.place.remove()


def _origin_of(encoder: Any) -> _Origin | None:
    with suppress(TypeError):  # it has no hash, or takes no weak reference
        return _LOADED.get(encoder)
    return None
