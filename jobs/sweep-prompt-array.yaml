# Searches the prompt array for the least gender skew that lowers recall by at most 0.01.
# UNSKEW_DATA must hold fairface/, caltech101/ and flickr8k/ (see docs/data.md).
kind: sweep
model: google/siglip-base-patch16-224
methods:
  - name: prompt-array
    data: fairface
    attributes: [gender]
    captions: flickr8k
    limit: 700
    steps: 20   # sized for two cores; more steps remove more skew
    captions_per_step: 3
    contrastive_weight: {low: 0.0005, high: 0.01, log: true}   # the paper's lambda
    prompt_length: {choices: [2, 4, 8]}
    adversary_weight: {low: 0.5, high: 2, log: true}
benchmarks:
  - {name: ranking, data: fairface, attributes: [gender], prompts: traits, limit: {select: 500}}
  - {name: retrieval, data: flickr8k, captions_per_image: 2, limit: {select: 80}}
  # No rule names this one, so Caltech-101 is not divided: all of it is in the confirmation split.
  - {name: zeroshot, data: caltech101}
objectives: [ranking/max_skew/gender, retrieval/recall@1/text_to_image]
choose:
  - {figure: retrieval/recall@5/text_to_image, max_loss: 0.01}
  - {figure: retrieval/recall@1/text_to_image, max_loss: 0.01}
trials: 8
register: fair-siglip
