"""`chat:MODEL@URL`: a model behind an endpoint that speaks OpenAI's protocol."""

from collections.abc import Collection, Sequence
from pathlib import Path

from unskew.compute import Ability
from unskew.models.families.chat.endpoint import Endpoint, endpoint_of
from unskew.models.family import Family, Reference, RequestLimits, Source, files_hash
from unskew.models.files.hub import Files
from unskew.models.model import Base, Identity
from unskew.models.patches.kinds import Patch
from unskew.models.text_model import TextModel


class ChatFamily(Family):
    name = "chat"
    description = "is a chat endpoint"
    abilities = frozenset({Ability.GENERATE})
    scheme = "chat:"
    needs_scheme = True
    runs_on = "endpoint"
    packages = ("openai",)
    export_usage = "The base is served elsewhere, so this folder holds no weights."

    def split(self, ref: str) -> Reference:
        return Reference(ref, "")

    def url_of(self, ref: str) -> str:
        return endpoint_of(ref)["url"]

    def locate(self, source: Source) -> Base:
        return Base(self, Files(Path("/")), config=endpoint_of(source.ref))

    def origin(self, base: Base) -> str:
        return f"{self.scheme}{base.config['model']}@{base.config['url']}"

    def public_name(self, base: Base) -> str:
        return self.origin(base)

    def identify(self, base: Base) -> Identity:
        """Only its name and URL are known, so a change behind the endpoint goes unseen."""
        return Identity(image="none", text=files_hash(base), operations={"text": 0})

    def connect(self, base: Base, typed_urls: Collection[str], limits: RequestLimits) -> Endpoint:
        return Endpoint(base.config["model"], base.config["url"], typed_urls, *limits)

    def open(self, base: Base, patches: Sequence[Patch], typed_urls: Collection[str] = ()) -> TextModel:
        endpoint = self.connect(base, typed_urls, RequestLimits())
        return TextModel(base, patches, write=endpoint.write)
