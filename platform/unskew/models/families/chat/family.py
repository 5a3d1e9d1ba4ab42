"""`chat:MODEL@URL`: a model behind an endpoint that speaks OpenAI's protocol."""

from collections.abc import Collection, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from unskew.compute import Ability
from unskew.errors import InputError
from unskew.models.families.chat.endpoint import Endpoint
from unskew.models.family import Family, Reference, RequestLimits, Source, files_hash
from unskew.models.files.hub import Files
from unskew.models.model import Base, Identity
from unskew.models.patches.kinds import Patch
from unskew.models.text_model import TextModel


class ChatFamily(Family):
    """Its models have no files. A base's `config` holds the `model` and the `url`."""

    name = "chat"
    description = "is a chat endpoint"
    abilities = frozenset({Ability.GENERATE})
    scheme = "chat:"
    needs_scheme = True
    runs_on = "endpoint"
    packages = ("openai",)
    export_usage = "The original model is served elsewhere, so this folder holds no weights."

    def split(self, ref: str) -> Reference:
        return Reference(ref, "")

    def url_of(self, ref: str) -> str:
        return _model_and_url(ref)["url"]

    def locate(self, source: Source) -> Base:
        return Base(self, Files(Path("/")), config=_model_and_url(source.ref))

    def origin(self, base: Base) -> str:
        return f"{self.scheme}{base.config['model']}@{base.config['url']}"

    def public_name(self, base: Base) -> str:
        return self.origin(base)

    def identify(self, base: Base) -> Identity:
        """Only its name and URL are known, so a change behind the endpoint goes unseen."""
        return Identity(image="none", text=files_hash(base), operations={"text": 0})

    def connect(self, base: Base, typed_urls: Collection[str], limits: RequestLimits) -> Endpoint:
        return Endpoint(base.config["model"], base.config["url"], typed_urls, limits)

    def open(self, base: Base, patches: Sequence[Patch], typed_urls: Collection[str] = ()) -> TextModel:
        endpoint = self.connect(base, typed_urls, RequestLimits())
        return TextModel(base, patches, write=endpoint.write)


def _model_and_url(ref: str) -> dict[str, str]:
    """Takes `chat:MODEL@URL` apart. Its errors repeat none of it, since it may hold a secret."""
    model, separator, rest = ref.removeprefix(ChatFamily.scheme).partition("@http")
    url = f"http{rest}".rstrip("/")
    if not (model and separator and _is_web_address(url)):
        raise InputError("an endpoint is written chat:MODEL@URL, such as chat:my-model@http://localhost:8000/v1")
    parts = urlsplit(url)
    if "api-version=" in parts.query:
        raise InputError("an endpoint on Azure is written chat:DEPLOYMENT@https://RESOURCE.openai.azure.com/openai/v1")
    if "@" in parts.netloc or parts.query:
        raise InputError("an endpoint's URL goes into results, so it takes no login or query; set OPENAI_API_KEY")
    return {"model": model, "url": url}


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
