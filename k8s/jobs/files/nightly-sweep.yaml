# Searches the closed-form methods, and offers its choice for staging. A night with nothing better still succeeds.
kind: sweep
model: google/siglip-base-patch16-224
methods:
  - {name: rank-parity, data: fairface, attributes: [gender]}
  - {name: projection, attributes: [gender]}
benchmarks:
  - {name: ranking, data: fairface, attributes: [gender, race], prompts: traits}
  - {name: retrieval, data: flickr8k}
trials: 24
register: fair-siglip
promote: {alias: staging, allow_kept: true}
