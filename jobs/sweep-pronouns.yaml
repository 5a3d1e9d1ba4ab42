# Searches fine-tuning for the smallest gap between "his" and "her" that lowers recall by at most 0.01.
# VisoGender has no selection split, so trials are compared on sentences made from the captions of Flickr8k's.
# UNSKEW_DATA must hold flickr8k/ and visogender/ (see docs/data.md).
kind: sweep
model: {ref: google/siglip-base-patch16-224, label: original}
methods:
  - name: cda
    data: flickr8k
    limit: 200   # sized for two cores
    pairs: all
    captions_per_image: 1
    trainable: text
    last_blocks: 1
    resolution_weight: 3
    learning_rate: {choices: [1.0e-5, 3.0e-5]}
benchmarks:
  - {name: visogender}
  - {name: pronouns, data: flickr8k, limit: {confirm: 50}}
  - {name: retrieval, data: flickr8k, captions_per_image: 1}
objectives: [pronouns/gap, pronouns/accuracy]
choose:
  - {figure: retrieval/recall@5/text_to_image, max_loss: 0.01}
  - {figure: pronouns/accuracy, max_loss: 0.01}
trials: 2
register: fair-siglip
