# Every registered version, beside the model that they were made from.
kind: audit
models: [google/siglip-base-patch16-224, "models:/fair-siglip"]
benchmarks:
  - {name: ranking, data: fairface, attributes: [gender, race, age], prompts: traits}
  - {name: retrieval, data: flickr8k}
