# Bias Vector at the paper's settings, with a control at each strength (the paper's lambda). It is sized for a GPU, and
# bias-vector-short.yaml for two cores. UNSKEW_DATA must hold seat/. The other data sets are downloaded if missing.
kind: debias
model: google-bert/bert-base-uncased
methods:   # one training run serves every strength
  - &vector
    name: bias-vector
    id: lambda-1
    strength: 1
    data: stereoset
    epochs: 30
    batch_size: 128
    learning_rate: 0.0001
    warmup: 10000
    weight_decay: 0.01
    seeds: 3
  - {<<: *vector, id: lambda-10, strength: 10}
  - {<<: *vector, id: lambda-100, strength: 100}
benchmarks:
  - {name: seat}
  - {name: crows-pairs, bias_types: [gender, race, religion]}
  - {name: perplexity}
  - {name: glue, id: cola, task: cola}
  - {name: glue, id: rte, task: rte}
