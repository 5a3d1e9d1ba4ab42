# BAME, with its baseline and its control. Leave `occupations` out for all 25 groups that the study has.
# For an endpoint, add --set model=chat:MODEL@http://HOST:PORT/v1, with any key in OPENAI_API_KEY.
kind: debias
model: HuggingFaceTB/SmolLM2-135M-Instruct
methods:
  - name: bame
    <<: &stories
      occupations: [healthcare, legal, construction and extraction, computer and information technology, sales]
      stories: 24
      max_tokens: 400
      temperature: 0.7
benchmarks:
  - {name: stories, <<: *stories}
