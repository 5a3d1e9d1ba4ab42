# Bias Vector at its defaults, cut to what two cores do in an hour: gender only, two seeds, and a short GLUE run.
kind: debias
model: google-bert/bert-base-uncased
methods:
  - &vector {name: bias-vector, id: lambda-1, bias_types: [gender], seeds: 2}
  - {<<: *vector, id: lambda-3, strength: 3}
  - {<<: *vector, id: lambda-10, strength: 10, with_control: false}
benchmarks:
  - {name: seat, tests: gender}
  - {name: crows-pairs, bias_types: [gender]}
  - {name: perplexity, limit: 60, positions: 4}
  - {name: glue, task: cola, train_limit: 1200, epochs: 1, seeds: 1, learning_rate: 5.0e-5}
