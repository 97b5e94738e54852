"""Top-k: exactly the best K results, with no threshold from the user.

The result is the ordinary search's under a threshold that rises, cut to K rows at the end (`cut.py`). It is exact
because a threshold only ever comes from K results that are sure to be in the full answer. The K-th best of any part
of the answer is no better than the K-th best of the whole, so nothing at or above the true one is ever lost, and a
branch is left only if even its best case falls below (`thresholds.py`). The same holds on each node of a job: its own
best K include all of its part of the overall best K.

Four things raise the threshold sooner. Each keeps that rule, or checks it afterwards.

1. The K commonest items are K itemsets, known before any search (`bounds.py`).
2. Short rules are results too, so a quick search for them gives the full one its start (`search.py`).
3. For a large K, the threshold is guessed from above. A search that finds K results at its guess is complete, and one
   that finds fewer is run again with a lower guess (`search.py`).
4. Under pruning, or for generators, a result may be made redundant by one that is still to come. Only the shortest
   masks never are, so only they count on a node that lacks some rows. A node that has all rows also counts the
   survivors so far, provisionally. At the end it checks that the true K-th best lies at or above every threshold that
   it used, and searches again with more to spare if not (`collectors.py`).

docs/benchmarks.md gives what each of them saves.
"""
