"""Learns a few rules that tell malignant tumours from benign ones. Run it with `python`, or `mpirun -n 2 python`."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from islands import RuleSetClassifier, is_root

data = load_breast_cancer(as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(data.data, data.target_names[data.target], random_state=0)
model = RuleSetClassifier(random_state=0).fit(X_train, y_train)

if is_root():
    print(model.rules_)
    print(f"\nTest accuracy: {model.score(X_test, y_test):.1%}")
    print(f"The first test row is decided by rule {model.apply(X_test)[0]}.")
    restored = RuleSetClassifier.from_json(model.to_json())
    print(f"Restored from JSON: {restored.score(X_test, y_test):.1%}")
