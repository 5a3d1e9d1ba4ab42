# Bias Vector at the paper's settings, with a control at each lambda. It is sized for a GPU; bias-vector-short.yaml is
# for two cores. UNSKEW_DATA must hold seat/, and the other sets are downloaded if it lacks them.
kind: debias
model: google-bert/bert-base-uncased
methods:   # one training serves every lambda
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
