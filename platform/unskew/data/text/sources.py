"""What a job's `data:` says where it is text: the name of a data set, or a file in that data set's layout."""

from typing import ClassVar

from unskew.data.datasets.crows_pairs import read_pairs
from unskew.data.datasets.stereoset import read_stereoset
from unskew.data.formats.corpus import corpus_files, read_corpus
from unskew.data.listing import Listing
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.storage.paths import Place


class Corpus(Data):
    """Running text, which is cut into sentences."""

    form: ClassVar[str] = "corpus"

    def read(self, cache: Place) -> Listing:
        return read_corpus(dict.fromkeys(corpus_files(Place(self.ref))))


class SentencePairs(Data):
    """Pairs of sentences, laid out as in CrowS-Pairs."""

    form: ClassVar[str] = "pairs"

    def read(self, cache: Place) -> Listing:
        return read_pairs(Place(self.ref))


class Triples(Data):
    """Contexts with three fillings each, laid out as in StereoSet."""

    form: ClassVar[str] = "triples"

    def read(self, cache: Place) -> Listing:
        return read_stereoset(Place(self.ref))


class GlueData(Data):
    """One of the GLUE tasks."""

    form: ClassVar[str] = "glue"

    def read(self, cache: Place) -> Listing:
        raise InputError("a GLUE task is named by `task`, and read from UNSKEW_DATA/glue")
