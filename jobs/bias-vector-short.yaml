# Bias Vector at its defaults, cut to what two cores do in about 40 minutes: gender only, and two seeds.
kind: debias
model: google-bert/bert-base-uncased
methods:
  - &vector {name: bias-vector, id: lambda-1, bias_types: [gender], seeds: 2}
  - {<<: *vector, id: lambda-3, strength: 3}
  - {<<: *vector, id: lambda-10, strength: 10, with_control: false}
  - {<<: *vector, id: net-1, net: true}
benchmarks:
  - {name: seat, tests: gender}
  - {name: crows-pairs, bias_types: [gender]}
  - {name: perplexity, limit: 60, positions: 4}
