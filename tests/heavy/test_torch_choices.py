import pytest

from islands import Real, optimize

torch = pytest.importorskip("torch")


def train_one_step(params):
    model = params["model"].double()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    inputs = torch.arange(8.0, dtype=torch.float64).reshape(4, 2)
    model(inputs).pow(3).sum().backward()
    optimizer.step()
    model[0].bias.data.add_(1)
    model[0].weight.requires_grad_(False)
    return model.eval()(inputs).sum().item()


@pytest.mark.parametrize("workers", [0, 1])
def test_training_a_module_choice_does_not_affect_later_trials(workers):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2))
    expected_state = {name: value.clone() for name, value in model.state_dict().items()}
    space = {"model": [model], "x": Real(0, 1)}
    result = optimize(train_one_step, space, direction="minimize", max_evaluations=4, workers=workers, progress=False)
    assert result.trials.score.tolist() == [result.best_score] * 4
    torch.testing.assert_close(dict(model.state_dict()), expected_state, rtol=0, atol=0)
    assert model.training
    assert all(parameter.grad is None and parameter.requires_grad for parameter in model.parameters())
