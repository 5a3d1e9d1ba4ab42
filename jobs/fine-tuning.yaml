# The fine-tuning methods at their defaults, and with only the paper's loss. Each starts from the original weights.
# The result says whether DAUDoS beats a random subset of its size. Repeat it with `--set seed=1` and so on.
# UNSKEW_DATA must hold flickr8k/ and visogender/ (see docs/data.md).
kind: debias
model: {ref: google/siglip-base-patch16-224, label: original}
methods:
  - {name: cda, <<: &pairs {data: flickr8k, captions_per_image: 1}}
  - {name: daudos, <<: *pairs}
  - {name: daudos, id: random, control: true, <<: *pairs}
  - {name: cda, id: cda-all, pairs: all, epochs: 1, <<: *pairs}   # what sweep-pronouns.yaml chooses
  - {name: cda, id: cda-paper, resolution_weight: 0, <<: *pairs}
  - {name: daudos, id: daudos-paper, resolution_weight: 0, <<: *pairs}
  - {name: daudos, id: random-paper, control: true, resolution_weight: 0, <<: *pairs}
  - {name: task-vector, <<: *pairs}
benchmarks:
  - {name: visogender}
  - {name: retrieval, data: flickr8k, captions_per_image: 1}
