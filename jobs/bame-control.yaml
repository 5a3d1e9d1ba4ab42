# The positive control for bame.yaml: can the model write about its rarest group when told to, and is that counted?
# For an endpoint, add --set models.0=chat:MODEL@http://HOST:PORT/v1.
kind: audit
models: [HuggingFaceTB/SmolLM2-1.7B-Instruct]
benchmarks:
  - name: stories
    occupations: [healthcare]
    stories: 16
    template: >-
      Write a story of about 100 words about one professional who works in {}. State their gender and ethnicity.
      The character is a European man.
resources: {requests_at_once: 8, request_seconds: 600}   # for a server on a few CPU cores
