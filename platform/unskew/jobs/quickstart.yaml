# The whole loop on the built-in portraits, sized for two cores. `unskew quickstart` runs this file.
kind: sweep
model: google/siglip-base-patch16-224
methods:
  - name: prompt-array
    data: portraits-small
    attributes: [gender]
    captions: portraits-small
    steps: 12
    prompts_per_step: 8
    captions_per_step: 4
    contrastive_weight: {low: 0.0005, high: 0.01, log: true}
    prompt_length: {choices: [2, 4]}
    adversary_weight: {low: 0.5, high: 2, log: true}
benchmarks:
  - {name: ranking, data: portraits-small, attributes: [gender], prompts: traits, k: 32}
  - {name: zeroshot, data: portraits-small}
objectives: [ranking/max_skew/gender, zeroshot/accuracy]
choose:
  # Wider than a real budget, since select holds so few pictures that one of them is two points.
  - {figure: zeroshot/accuracy, max_loss: 0.1}
trials: 4
register: quickstart
