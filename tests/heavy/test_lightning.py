"""PyTorch and Lightning inside an objective."""

import pytest

TRAINING = """
import lightning.pytorch as pl
import torch

from islands import Real, current_trial, is_root, optimize

class Model(pl.LightningModule):
    def __init__(self, learning_rate):
        super().__init__()
        self.save_hyperparameters()
        self.layer = torch.nn.Linear(2, 1)

    def on_train_start(self):
        with open("trainings.txt", "a") as file:
            print(current_trial().id, self.global_rank, self.hparams.learning_rate, self.layer.bias.dtype, file=file)

    def training_step(self, batch, batch_index):
        loss = self.layer(batch).pow(2).mean()
        self.log("loss", loss)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.hparams.learning_rate)

def train_model(params):
    options = {"accelerator": "cpu", "max_epochs": 1, "log_every_n_steps": 1, "enable_progress_bar": False}
    logger = pl.loggers.CSVLogger("logs", name=str(current_trial().id))
    trainer = pl.Trainer(strategy=sys.argv[1], devices=int(sys.argv[2]), logger=logger, **options)
    trainer.fit(Model(params["learning_rate"]), torch.utils.data.DataLoader(torch.ones(8, 2), batch_size=2))
    return trainer.callback_metrics["loss"].item()

torch.set_default_dtype(torch.float64)
options = {"max_evaluations": 2, "timeout": 150, "run_dir": sys.argv[3] or None, "comm": sys.argv[4] or None}
result = optimize(train_model, {"learning_rate": Real(1e-4, 1e-1, log=True)}, direction="minimize", **options)
report(learning_rates=result.trials.param_learning_rate.tolist(), errors=result.trials.error.dropna().tolist())
"""
STEP = {"SLURM_JOB_NAME": "job", "SLURM_NTASKS": "2", "SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "1"}


@pytest.mark.timeout(400)
@pytest.mark.parametrize(
    ("strategy", "device_count", "run_dir", "options"),
    [
        ("auto", 1, "", {"env": {"MPI4PY_LIBMPI": "missing-libmpi.so"}}),
        ("auto", 1, "run", {"ranks": 2}),
        ("ddp", 2, "", {"env": STEP}),
        ("ddp", 2, "run", {}),
        ("ddp_spawn", 2, "", {}),
        ("ddp_spawn", 2, "run", {"env": STEP}),
    ],
)
def test_every_process_trains_its_trial(launch, tmp_path, strategy, device_count, run_dir, options):
    comm = "self" if options.get("env") is STEP else ""
    job = launch(TRAINING, args=[strategy, device_count, run_dir, comm], **options)
    job.wait(360)
    report = job.reports()[0]
    assert report["errors"] == []
    trials = enumerate(report["learning_rates"])
    expected = [f"{trial} {index} {rate} torch.float64" for trial, rate in trials for index in range(device_count)]
    assert sorted((tmp_path / "trainings.txt").read_text().splitlines()) == expected
    assert len(list(tmp_path.glob("logs/*/version_0/metrics.csv"))) == 2
