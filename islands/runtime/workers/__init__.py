"""Worker processes that start in milliseconds, can be killed, and never outlive their rank.

    rank ── nursery ── keeper ── worker ── the objective's own processes

The nursery is a fresh interpreter that has imported the numerical libraries and never run them, so it is safe
to fork. Where the rank is still safe to fork too, a fork of it saves that start. A keeper watches one worker. When
the worker exits, grows too large or loses its rank, the keeper kills everything beneath it.
"""
