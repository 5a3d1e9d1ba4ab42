"""Flickr30k (Young, Lai, Hodosh and Hockenmaier 2014). Its publisher hands it out only on request.

Confirm is the test list alone, without the validation list, since published recall is measured on that pool.
"""

from unskew.data.datasets.named_set import NamedSet
from unskew.data.formats.flickr import FlickrLayout
from unskew.data.listing import Terms
from unskew.data.splits import TRAIN

_LAYOUT = FlickrLayout(
    captions_file="results_20130124.token",
    split_lists={"train.txt": TRAIN, "test.txt": "confirm"},  # they come with Flickr30k Entities
    publishers_folder="flickr30k-images",
)

FLICKR30K = NamedSet(
    about="photographs, with five captions each",
    terms=Terms(
        source="Young, Lai, Hodosh and Hockenmaier 2014",
        labellers="crowd workers",
        licence="non-commercial research",
        commercial=False,
    ),
    read=lambda root, _cache: _LAYOUT.read(root),
)
