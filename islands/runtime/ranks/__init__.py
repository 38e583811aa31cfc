"""Transports and collective operations between ranks, MPI initialization, the launcher and signals."""
