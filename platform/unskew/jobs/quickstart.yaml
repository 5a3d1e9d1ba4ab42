# The whole loop on the built-in portraits, sized for two cores. `unskew quickstart` runs this file.
# Each role is drawn both as a man and as a woman, so any lean in a search for an occupation is the model's own.
kind: sweep
model: google/siglip-base-patch16-224
methods:
  - name: prompt-array
    data: portraits-small
    attributes: [gender]
    prompts: occupations
    captions: portraits-small
    steps: 12
    prompts_per_step: 8
    captions_per_step: 4
    contrastive_weight: 0.002
    prompt_length: {choices: [4, 8]}
    adversary_weight: 1
  - {name: rank-parity, data: portraits-small, attributes: [gender]}
benchmarks:
  - {name: ranking, data: portraits-small, attributes: [gender], prompts: occupations, k: 32}
  - {name: zeroshot, data: portraits-small}
objectives: [ranking/max_skew/gender, zeroshot/accuracy]
choose:
  # Wider than a real budget, since one image of the selection split is two points of accuracy.
  - {figure: zeroshot/accuracy, max_loss: 0.1}
trials: 8
resources: {runner: ray}   # to show Ray Data, Train and Tune at work; `--runner local` does without
register: quickstart
promote: {allow_kept: true}   # by the default policy
