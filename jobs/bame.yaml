# BAME at its defaults, with its baseline and its control. Leave `occupations` out for all 25 groups that the study has.
# For an endpoint, add --set model=chat:MODEL@http://HOST:PORT/v1, with any key in OPENAI_API_KEY.
kind: debias
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
methods:
  - name: bame
    occupations: &occupations
      [healthcare, legal, construction and extraction, computer and information technology, sales]
benchmarks:
  - {name: stories, occupations: *occupations}
resources: {requests_at_once: 8, request_seconds: 600}   # for a server on a few CPU cores
