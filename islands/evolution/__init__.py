"""The search, free of I/O and generic in its genome.

An `Island` holds a population and breeds from it with the operators of a toolbox. A `Proposer` decides
which of its children to evaluate. A `Host` is one rank's islands, with the bookkeeping that ties ranks
together: tickets for the budget, news of results, migrants and the decision to stop.

A host takes results and messages, and hands back candidates and messages. Whoever drives it, be that the
asyncio loop, an ask-and-tell caller or a simulated clock, owns time, processes and the network.
"""
