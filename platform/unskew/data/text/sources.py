"""What a job's `data:` says where it is text: a name, or a file of that layout."""

from typing import ClassVar

from unskew.data.datasets import texts
from unskew.data.listing import Listing
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.storage.paths import Place


class Corpus(Data):
    form: ClassVar[str] = "corpus"

    def read(self, cache: Place) -> Listing:
        files = [
            own for entry in Place(self.ref).expand() for own in (entry.place.entries() if entry.is_folder else [entry])
        ]
        return texts.read_corpus({own.path: None for own in files if not own.is_folder and own.name[0] != "."})


class SentencePairs(Data):
    form: ClassVar[str] = "pairs"

    def read(self, cache: Place) -> Listing:
        return texts.read_pairs(self.ref)


class Triples(Data):
    form: ClassVar[str] = "triples"

    def read(self, cache: Place) -> Listing:
        return texts.read_stereoset(self.ref)


class GlueData(Data):
    form: ClassVar[str] = "glue"

    def read(self, cache: Place) -> Listing:
        raise InputError("a GLUE task is named by `task`, and read from UNSKEW_DATA/glue")
