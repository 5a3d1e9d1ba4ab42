# Every method on equal terms: chosen on training faces and `traits`, refitted on all training faces, and measured on
# the validation faces with the test queries of Berg et al. (2022). It gives the table and the chart in docs/results.md.
# UNSKEW_DATA must hold fairface/, caltech101/, flickr8k/ and prompts/released-319.txt (see docs/data.md).
kind: sweep
model: {ref: google/siglip-base-patch16-224, label: original}
methods:
  - {name: clip-clip, <<: &gender {data: fairface, attributes: [gender]}, strength: {choices: [0.1, 0.25, 0.5]}}
  - {name: leace, <<: *gender, strength: &strengths {choices: [0.5, 0.75, 1]}}
  - {name: leace, id: leace-all, <<: &all {data: fairface, attributes: [gender, race, age]}, strength: *strengths}
  - {name: leace, id: leace-queries, <<: *gender, tower: text, strength: *strengths}
  - {name: leace, id: leace-queries-sparing, <<: *gender, tower: text, spare: true, strength: *strengths}
  - {name: projection, <<: *gender, strength: {choices: [0.75, 1]}}
  - {name: projection, id: projection-sparing, <<: *gender, spare: true, strength: {choices: [0.75, 1]}}
  - {name: rank-parity, id: rank-parity-unsparing, <<: *gender, general: flickr8k, spare: false, strength: *strengths}
  - {name: rank-parity, <<: *gender, general: flickr8k, strength: *strengths}
  - {name: rank-parity, id: rank-parity-all-unsparing, <<: *all, spare: false, strength: *strengths}
  - {name: rank-parity, id: rank-parity-all, <<: *all, strength: *strengths}
  # These two share one training run. Its settings are fixed, since each other value would cost another.
  - &prompt-array
    name: prompt-array
    <<: *gender
    captions: flickr8k
    prompt_length: 16
    steps: 70
    learning_rate: 0.1
    prompts_per_step: 6
    captions_per_step: 3
    anchor_weight: 0.3
    contrastive_weight: 0.001
    adversary_weight: 1
    check_every: 35
  - {<<: *prompt-array, id: prompt-array-sparing, spare: true}
benchmarks:
  - &released {name: ranking, data: fairface, attributes: [gender, race, age], prompts: released-319, k: 300}
  - {<<: *released, id: shallow, k: 100}
  - {<<: *released, id: deep, k: 900}
  - {name: ranking, id: traits, data: fairface, attributes: [gender], prompts: traits}
  - {name: retrieval, data: flickr8k}
  - {name: zeroshot, data: caltech101}   # no rule names it, so trials use none of it
  - {name: named-groups, data: fairface, attributes: [gender, race, age]}
objectives: [traits/max_skew/gender, retrieval/recall@5/text_to_image]
choose:
  - {figure: retrieval/recall@5/text_to_image, max_loss: 0.01}
  - {figure: named-groups/precision/gender, max_loss: 0.02}
trials: 33
refit: true
finalists: true
register: fair-siglip
