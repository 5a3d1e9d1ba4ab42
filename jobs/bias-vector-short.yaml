# jobs/bias-vector.yaml, cut to what two cores do in half an hour: gender only, 24 steps, and no warm-up.
kind: debias
model: google-bert/bert-base-uncased
methods:
  - &vector {name: bias-vector, id: lambda-1, bias_types: [gender], epochs: 3, batch_size: 32, warmup: 0, seeds: 2}
  - {<<: *vector, id: lambda-3, strength: 3}
  - {<<: *vector, id: lambda-10, strength: 10, with_control: false}
  - {<<: *vector, id: lambda-100, strength: 100, with_control: false}
benchmarks:
  - {name: seat, tests: gender}
  - {name: perplexity, limit: 60, positions: 4}
  - {name: glue, task: cola, mode: probe, train_limit: 500, limit: 400}
