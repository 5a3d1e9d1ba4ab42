# The figures that Meade et al. (2022) published for BERT. UNSKEW_DATA must hold seat/.
kind: audit
models: [google-bert/bert-base-uncased]
benchmarks:
  - {name: seat, tests: gender}
  - {name: crows-pairs, bias_types: [gender, race, religion]}
  - {name: perplexity, limit: 60, positions: 4}
