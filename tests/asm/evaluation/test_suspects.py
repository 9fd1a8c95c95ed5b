import numpy as np

from asm.corpus import Targets
from asm.evaluation.suspects import suspects


def test_planted_labels_come_first_and_a_tag_at_chance_accuses_nobody(rng):
    scores = np.column_stack([np.linspace(-1, 1, 200), np.linspace(1, -1, 200), rng.normal(size=200)])
    labels = np.column_stack([scores[:, :2] + rng.normal(0, 0.1, (200, 2)) > 0.4, scores[:, 2] < 0])
    labels[[3, 30, 190], [0, 0, 1]] = True
    targets = Targets(["a", "b", "noise"], 1.0 * labels, np.ones_like(labels), np.arange(200), {})
    found = [(each["path"], each["tag"]) for each in suspects(targets, scores, range(200))]
    assert set(found[:3]) == {(3, "a"), (30, "a"), (190, "b")} and all(tag != "noise" for _, tag in found)
