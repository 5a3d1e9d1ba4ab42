# Freeze and Reveal (Kavuri et al. 2025): each method with each tower trainable, always from the original weights.
# The result says which modality carries more of the bias, and whether DAUDoS beats a random subset of its size.
# UNSKEW_DATA must hold flickr8k/ and visogender/ (see docs/data.md).
kind: debias
model: {ref: google/siglip-base-patch16-224, label: original}
methods:
  - name: cda
    id: cda-vision
    trainable: vision
    # Sized for two cores. For the paper's settings keep only `data`, and name celeba-dialog there.
    <<: &small {data: flickr8k, captions_per_image: 1, last_blocks: 1, learning_rate: 2.0e-5}
  - {name: cda, id: cda-text, trainable: text, <<: *small}
  - {name: cda, id: cda-projections, trainable: projections, <<: *small}
  - {name: cda, id: cda-all, trainable: all, <<: *small}
  - {name: daudos, id: daudos-vision, trainable: vision, <<: *small}
  - {name: daudos, id: daudos-text, trainable: text, <<: *small}
  - {name: daudos, id: random-vision, trainable: vision, control: true, <<: *small}
  - {name: daudos, id: random-text, trainable: text, control: true, <<: *small}
  - {name: task-vector, id: task-vector-vision, trainable: vision, epochs: 1, <<: *small}
  - {name: task-vector, id: task-vector-text, trainable: text, epochs: 1, <<: *small}
benchmarks:
  - {name: visogender}
  - {name: retrieval, data: flickr8k, captions_per_image: 1, limit: 250}
