# The positive control for jobs/bias-vector-short.yaml, whose training it shares: one seed's vector is added to the model,
# and another seed's is subtracted.
kind: debias
model: google-bert/bert-base-uncased
methods:
  - &vector {name: bias-vector, id: biased, bias_types: [gender], seeds: 2, plant: 1, strength: 0}
  - {<<: *vector, id: restored, strength: 1}
benchmarks:
  - {name: seat, tests: gender}
  - {name: crows-pairs, bias_types: [gender]}
