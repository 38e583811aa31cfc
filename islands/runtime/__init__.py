"""Everything that touches processes, the network, files and the clock.

`session.py` is the way in. It joins the ranks into a `Team`, checks that they agree on the problem, opens
the run folder, and runs `loop.py`, which shuttles between a `Host`, its workers and the other ranks.
"""
