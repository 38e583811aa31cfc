from .harness.command import main

main(prog_name="python -m scripts.benchmarks")
