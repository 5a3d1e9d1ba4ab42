"""UTKFace (Zhang, Song and Qi 2017). Its labels are in its file names, which formats/utkface_names.py reads."""

from unskew.data.datasets.named_set import NamedSet
from unskew.data.formats import utkface_names
from unskew.data.formats.detect import read_folder

UTKFACE = NamedSet(
    about="faces, with perceived gender, race and age",
    terms=utkface_names.TERMS,
    read=lambda root, _cache: read_folder(root),
)
