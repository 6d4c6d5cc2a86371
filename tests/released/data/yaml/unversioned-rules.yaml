rules:
  - match: 'failed to distribute'
    kind: legalization
