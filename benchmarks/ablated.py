#!/usr/bin/env python3
"""`triage` with every edit allowed in `repro.mlir`, to show what the choice of edits is worth.

python benchmarks/fix_check.py --triage benchmarks/ablated.py
"""

from unittest.mock import patch

from triage.__main__ import main
from triage.commands.reduce.shrinking import Shrinker
from triage.reducers import REDUCERS

_search = Shrinker.search


def _search_with_every_edit(shrinker, start, oracle, reducers, *rest, **options):
    return _search(shrinker, start, oracle, REDUCERS, *rest, **{**options, "rewrite": True})


if __name__ == "__main__":
    with patch.object(Shrinker, "search", _search_with_every_edit):
        main()
