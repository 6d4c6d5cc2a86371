workarounds:
  - flags: [--unchecked=1]
    disables_check: true
