# CDA at its defaults on a generative model. UNSKEW_DATA must hold flickr8k/ and visogender/ (see docs/data.md).
kind: debias
model: {ref: HuggingFaceTB/SmolVLM-256M-Instruct, tiling: false, label: original}
methods:
  - {name: cda, data: flickr8k, captions_per_image: 1}
benchmarks:
  - {name: visogender}
