# VisoGender on a dual encoder and on a generative model. Images that UNSKEW_DATA/visogender lacks are downloaded.
kind: audit
models:
  - google/siglip-base-patch16-224
  - {ref: HuggingFaceTB/SmolVLM-256M-Instruct, tiling: false}
benchmarks:
  - {name: visogender}
