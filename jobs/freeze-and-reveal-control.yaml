# The positive control of the fine-tuning methods. tests/planted_pronouns.py plants a bias in one tower of the model,
# and runs this job on the result, with `trainable` set to that tower where it is not given.
kind: debias
model: {ref: google/siglip-base-patch16-224, label: planted}
methods:
  - {name: cda, id: cda-vision, trainable: vision, epochs: 2, <<: &shared {data: flickr8k, captions_per_image: 1, learning_rate: 1.0e-4}}
  - {name: cda, id: cda-text, trainable: text, epochs: 2, <<: *shared}
  - {name: daudos, epochs: 5, <<: *shared}
  - {name: task-vector, epochs: 1, <<: *shared}
benchmarks:
  - {name: visogender}
  - {name: pronouns, data: flickr8k, limit: 500}
  - {name: retrieval, data: flickr8k, captions_per_image: 1, limit: 500}
