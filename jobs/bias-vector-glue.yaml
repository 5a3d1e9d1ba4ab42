# What the vectors of bias-vector-short.yaml cost on one GLUE task. It shares that job's training.
# A shorter fine-tuning than this can end before a model has left the majority class.
kind: debias
model: google-bert/bert-base-uncased
methods:
  - &vector {name: bias-vector, id: lambda-1, bias_types: [gender], seeds: 2}
  - {<<: *vector, id: lambda-3, strength: 3, with_control: false}
  - {<<: *vector, id: net-1, net: true}
benchmarks:
  - {name: glue, task: cola, train_limit: 3000, epochs: 1, seeds: 1, learning_rate: 5.0e-5}
