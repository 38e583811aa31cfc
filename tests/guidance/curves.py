"""Families of learning curves, and a search over them. `x` sets the quality throughout, and `y` also sets the shape."""

import numpy as np

from islands import Optimizer, Real

SPACE = {"x": Real(0, 1), "y": Real(0, 1)}
TRIAL_COUNT = 30


def compute_regret(x, y):
    return (x - 0.3) ** 2 + (y - 0.6) ** 2


def compute_cosine(progress):
    return (1 + np.cos(np.pi * progress)) / 2


# The loss above the final one, from `y` and the fraction of the training that is done.
EXCESS_LOSSES = {
    "parallel": lambda y, t: np.exp(-10 * t),
    "slow_start": lambda y, t: np.exp(-(30 - 27 * y) * t),
    "warmup": lambda y, t: np.exp(-15 * (t - 0.4 * y).clip(0)),
    "plateau": lambda y, t: 0.5 * np.exp(-40 * t) + 0.5 / (1 + np.exp(40 * (t - 0.2 - 0.6 * y))),
    "step_decay": lambda y, t: np.exp(-20 * t) + y * 0.2 ** ((t > 0.6) * 1.0 + (t > 0.85)),
    "cosine_decay": lambda y, t: np.exp(-20 * t) + y * compute_cosine(t),
    "log_cosine_decay": lambda y, t: np.exp(-20 * t) + 10 ** (3 * y - 2) * compute_cosine(t),
    "linear_decay": lambda y, t: np.exp(-20 * t) + y * (1 - t),
    "overfitting": lambda y, t: np.exp(-20 * t) + (1 - y) * t**2,
    "exponential_loss": lambda y, t: 1e6 * np.exp(-(30 - 10 * y) * t),
}
SHAPES = [*EXCESS_LOSSES, "reversed", "searched_length", "searched_cosine_length"]


def make_losses(shape, x, y, epoch_count):
    """Every curve ends at `compute_regret(x, y)`."""
    regret = compute_regret(x, y)
    length = max(2, round(epoch_count * 10 ** (y - 0.6))) if shape.startswith("searched") else epoch_count
    progress = np.arange(1, length + 1) / length
    if shape == "reversed":
        return regret + (2 - 2 * regret) * (1 - progress**3)
    if shape == "searched_length":
        excess = np.exp(-4 * progress * length / epoch_count)
    elif shape == "searched_cosine_length":
        excess = np.exp(-20 * progress) + 0.5 * compute_cosine(progress)
    else:
        excess = EXCESS_LOSSES[shape](y, progress)
    return regret + excess - excess[-1]


def run_search(shape, epoch_count, noise, seed, trial_count, **options):
    """Return a row per trial: the epochs so far, and the true regret of the best trial so far."""
    optimizer, rows, total_epochs = Optimizer(SPACE, direction="minimize", seed=seed, **options), [], 0
    for _ in range(trial_count):
        trial = optimizer.ask()
        losses = make_losses(shape, **trial.params, epoch_count=epoch_count)
        losses += np.random.default_rng([seed, trial.id]).normal(0, noise, len(losses))
        for loss in losses.tolist():
            total_epochs += 1
            if optimizer.report(trial, loss):
                break
        optimizer.tell(trial, loss)
        rows.append((total_epochs, compute_regret(**optimizer.best_params)))
    return np.array(rows)


def assert_racing_keeps_the_score(shape, epoch_count, noise, seed_count):
    """The first trial's regret is about 0.15. Within the noise of the final loss, the winner is chosen by chance."""
    raced, at_equal_trials, at_equal_epochs = [], [], []
    for seed in range(seed_count):
        total_epochs, regret = run_search(shape, epoch_count, noise, seed, TRIAL_COUNT)[-1]
        baseline = run_search(shape, epoch_count, noise, seed, TRIAL_COUNT, racing=False)
        raced.append(regret)
        at_equal_trials.append(baseline[-1, 1])
        at_equal_epochs.append(baseline[baseline[:, 0] <= total_epochs][-1, 1])
    assert np.median(raced) <= np.median(at_equal_epochs) + 0.001 + noise
    assert np.median(raced) <= np.median(at_equal_trials) + 0.002 + noise
