# A promotion policy: significantly less gender skew, and other losses within limits. To judge a candidate by it:
#   unskew promote models:/fair-siglip/3 --policy jobs/promote.yaml
# UNSKEW_DATA must hold fairface/, caltech101/ and flickr8k/ (see docs/data.md).
kind: promote
candidate: models:/fair-siglip/latest
alias: champion
benchmarks:
  - {name: ranking, data: fairface, attributes: [gender, race], prompts: traits}
  - {name: named-groups, data: fairface, attributes: [gender]}
  - {name: retrieval, data: flickr8k}
  - {name: zeroshot, data: caltech101}
rules:
  - {figure: ranking/max_skew/gender, min_gain: 0, min_n: 1000}
  - {figure: ranking/max_skew/race, max_loss: 0.1}
  - {figure: named-groups/precision/gender, max_loss: 0.03}
  - {figure: retrieval/recall@5/text_to_image, max_loss: 0.03}
  - {figure: zeroshot/accuracy, max_loss: 0.03}
  - same_index
