# Freeze and Reveal (Kavuri et al. 2025) at the paper's settings: each method with each whole tower trainable, always
# from the original weights. It is sized for a GPU, and fine-tuning.yaml for two cores. The result says which tower
# is the better one to train, and whether DAUDoS beats a random subset of its size.
# UNSKEW_DATA must hold flickr8k/ and visogender/ (see docs/data.md). The paper trains on `data: celeba-dialog`.
kind: debias
model: {ref: google/siglip-base-patch16-224, label: original}
methods:
  - name: task-vector
    id: task-vector-vision
    trainable: vision
    <<: &paper {data: flickr8k, last_blocks: null, learning_rate: 1.0e-6, batch_size: 16, epochs: 3}
  - {name: task-vector, id: task-vector-text, trainable: text, <<: *paper}
  - {name: cda, id: cda-vision, trainable: vision, <<: &own-loss {<<: *paper, resolution_weight: 0}}
  - {name: cda, id: cda-text, trainable: text, <<: *own-loss}
  - {name: cda, id: cda-projections, trainable: projections, <<: *own-loss}
  - {name: cda, id: cda-all, trainable: all, <<: *own-loss}
  - {name: daudos, id: daudos-vision, trainable: vision, <<: *own-loss}
  - {name: daudos, id: daudos-text, trainable: text, <<: *own-loss}
  - {name: daudos, id: random-vision, trainable: vision, control: true, <<: *own-loss}
  - {name: daudos, id: random-text, trainable: text, control: true, <<: *own-loss}
benchmarks:
  - {name: visogender}
  - {name: retrieval, data: flickr8k, captions_per_image: 1}
