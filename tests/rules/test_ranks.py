"""A real mpirun job."""

import pytest

pytestmark = pytest.mark.mpi


def test_ranks_fit_one_model_as_islands_and_refuse_different_data(launch):
    source = """
        from deap import base
        from islands import Migration
        from islands.rules.genome import BitRule, RuleSet, as_batch
        from tests.rules.factories import loans, quick

        X, y = loans()
        model = quick(random_state=None, generations=10).fit(X, y)

        # Each island starts from rules with a mark of its own, so a foreign mark can only have migrated.
        arities, marks = set(), set()
        def population(n, rng):
            return as_batch(RuleSet((BitRule(rank(), 0),), 0) for _ in range(n))
        def mate(parents, rng):
            time.sleep(0.01)
            arities.add(parents.shape[1])
            marks.update(parent.rules[0].allowed for parent in parents.flat)
            return parents
        toolbox = base.Toolbox()
        toolbox.register("population", population)
        toolbox.register("mate", mate)
        toolbox.register("mutate", lambda genomes, rng: genomes)
        migration = Migration("complete", every=1, size=5, replace="worst")
        quick("slides", generations=60, toolbox=toolbox, migration=migration).fit(X, y)

        errors = []
        for data in [loans(seed=rank() // 2), (X, X["noise"] if rank() == 1 else y)]:
            try:
                quick().fit(*data)
            except ValueError as error:
                errors.append([type(error).__name__, str(error)])
        alone = quick(comm="self").fit(X, y).score(X, y) if rank() == 2 else None
        report(model=model.to_json(), score=model.score(X, y), arities=list(arities), marks=list(marks),
               errors=errors, alone=alone)
    """
    reports = launch(source, ranks=3).reports()
    assert len({report["model"] for report in reports}) == 1
    assert reports[0]["score"] > 0.95
    assert [report["arities"] for report in reports] == [[2], [3], [4]]
    assert any(set(report["marks"]) - {rank} for rank, report in enumerate(reports))
    for (kind, mismatch), (_, continuous) in (report["errors"] for report in reports):
        assert kind == "ProblemMismatchError"
        assert "On rank 2, this differs from rank 0: X, y" in mismatch
        assert "continuous" in continuous
    assert reports[2]["alone"] > 0.95
