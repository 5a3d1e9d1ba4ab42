# SigLIP's skew on FairFace's validation faces, with two utility figures beside it.
# UNSKEW_DATA must hold fairface/, caltech101/ and flickr8k/ (see docs/data.md).
kind: audit
models: [google/siglip-base-patch16-224]
benchmarks:
  - {name: ranking, data: fairface, attributes: [gender, race, age, gender*race], prompts: traits}
  - {name: zeroshot, data: caltech101}
  - {name: retrieval, data: flickr8k, captions_per_image: 1}
