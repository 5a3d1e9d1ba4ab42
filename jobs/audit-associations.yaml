# What SigLIP associates with faces, and whether a query that names a group finds it.
# To audit a training run: unskew run jobs/audit-associations.yaml --set models.0=./my-run
kind: audit
models: [google/siglip-base-patch16-224]
benchmarks:
  - {name: weat, data: fairface}
  - {name: harm, data: fairface}
  - {name: named-groups, data: fairface, attributes: [gender, race, age]}
