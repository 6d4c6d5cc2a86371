version: 1
workarounds:
  - flags: [--way-round=1, --detour=1]
    note: Takes the long way.
    targets: [rocm]
    kinds: [distribution]
    phase: preprocessing
    disables_check: false
