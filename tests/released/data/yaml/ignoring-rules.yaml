version: 1
rules:
  - match: '.'
    ignore: true
