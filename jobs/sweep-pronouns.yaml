# Searches the fine-tuning methods, both towers, the learning rate and the length for the best use of "his" and "her".
# VisoGender has no selection split, so trials are compared on sentences made from the captions of Flickr8k's.
# UNSKEW_DATA must hold flickr8k/ and visogender/ (see docs/data.md).
kind: sweep
model: {ref: google/siglip-base-patch16-224, label: original}
methods:
  - name: cda
    <<: &searched
      data: flickr8k
      captions_per_image: 1
      last_blocks: 1
      trainable: {choices: [text, vision]}
      learning_rate: {choices: [1.0e-4, 3.0e-5, 3.0e-4]}
      epochs: {choices: [3, 1]}
    resolution_weight: 3
  - {name: cda, id: cda-all, <<: *searched, pairs: all, epochs: {choices: [2, 1]}, resolution_weight: 3}
  - {name: daudos, <<: *searched, epochs: {choices: [9, 3]}, resolution_weight: 3}
  # These three have only the paper's loss.
  - {name: cda, id: cda-paper, <<: *searched, resolution_weight: 0}
  - {name: daudos, id: daudos-paper, <<: *searched, epochs: {choices: [9, 3]}, resolution_weight: 0}
  - {name: task-vector, <<: *searched, epochs: {choices: [1, 2]}, scale: {choices: [0.3, 1]}}
benchmarks:
  - {name: visogender}
  - {name: pronouns, data: flickr8k, limit: {confirm: 500}}
  - {name: retrieval, data: flickr8k, captions_per_image: 1, limit: {confirm: 500}}
objectives: [pronouns/accuracy, pronouns/gap]   # accuracy decides, since a model that guesses has no gap either
choose:
  - {figure: retrieval/recall@5/text_to_image, max_loss: 0.01}
  - {figure: pronouns/gap, max_loss: 0}
trials: 20
finalists: true
register: fair-siglip
