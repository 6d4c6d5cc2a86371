#!/usr/bin/env python3
"""`triage` without some of its evidence of staying with the bug, for `fix_check.py --triage`.

WITHOUT=controls,fingerprint,edits python benchmarks/fix_check.py --triage benchmarks/ablated.py
"""

import os
from dataclasses import replace
from unittest.mock import patch

from triage.__main__ import main
from triage.commands.reduce import shrinking, state

_search = shrinking.Shrinker.search


def _search_with_every_edit(shrinker, start, oracle, reducers, *rest, **options):
    held = replace(oracle, pipeline=start.pipeline)
    rewriting = {**options, "rewrite": True}
    return _search(shrinker, start, held, shrinking.REDUCERS, *rest, **rewriting)


_PATCHES = {
    "controls": patch.object(shrinking, "find_controls", lambda *asked: []),
    "fingerprint": patch.object(state, "pipeline_of", lambda trial: None),
    "edits": patch.object(shrinking.Shrinker, "search", _search_with_every_edit),
}

if __name__ == "__main__":
    for name in os.environ["WITHOUT"].split(","):
        _PATCHES[name].start()
    main()
