# From staging to champion, by the default policy, on the benchmarks that the candidate was registered with.
kind: promote
candidate: models:/fair-siglip@staging
alias: champion
after: staging
