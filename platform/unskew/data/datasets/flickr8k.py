"""Flickr8k (Hodosh, Young and Hockenmaier 2013). Its publisher hands it out only on request.

Confirm is the test list alone, without the validation list, since published recall is measured on that pool.
"""

from unskew.data.datasets.named_set import NamedSet
from unskew.data.formats.flickr import FlickrLayout
from unskew.data.listing import Terms
from unskew.data.splits import TRAIN

_LAYOUT = FlickrLayout(
    captions_file="Flickr8k.token.txt",
    split_lists={"Flickr_8k.trainImages.txt": TRAIN, "Flickr_8k.testImages.txt": "confirm"},
    publishers_folder="Flicker8k_Dataset",
)

FLICKR8K = NamedSet(
    about="photographs, with five captions each",
    terms=Terms(
        source="Hodosh, Young and Hockenmaier 2013",
        labellers="crowd workers",
        licence="non-commercial research",
        commercial=False,
    ),
    read=lambda root, _cache: _LAYOUT.read(root),
)
