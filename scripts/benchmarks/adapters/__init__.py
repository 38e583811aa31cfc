"""One module per library. It is imported only by the processes that run that library."""

import os
from pathlib import Path

# The distributions that each adapter requires. Their versions are stored with each result.
PACKAGES = {
    "deap": ["deap"],
    "genetic": ["sklearn-genetic-opt"],
    "islands": ["islands-hpo"],
    "optuna": ["optuna"],
    "propulate": ["propulate"],
    "sklearn": ["scikit-learn"],
    "weka": [],
}
# Optuna's GPSampler imports these on first use, and is slower without greenlet.
GP_REQUIREMENTS = dict.fromkeys(("preload", "packages"), ("torch", "greenlet"))
WEKA_JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")).absolute()
