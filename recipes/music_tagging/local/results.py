"""Print the RESULTS of some experiment folders: whatever each has got as far as."""

import json
import sys
from pathlib import Path

from asm.evaluation.results import summary

for exp in map(Path, sys.argv[1:]):
    print(f"# {exp.resolve().name}\n")
    if (exp / "held_out.txt").exists():
        print(f"asm on one split: {(exp / 'held_out.txt').read_text(encoding='utf-8').splitlines()[0]}\n")
    if (exp / "comparison/results.json").exists():
        results = json.loads((exp / "comparison/results.json").read_bytes())
        print(
            f"{results['folds']} folds, {results['songs']} songs, {len(results['tags'])} tags\n\n{summary(results)}\n"
        )
        for first, others in results["comparisons"].items():
            for second, each in others.items() if first in ("fusion", "asm") else ():
                low, high = each["auc_gain_interval"]
                print(f"{first} less {second:<9} {each['auc_gain']:+.3f} AUC, 95% interval {low:+.3f} to {high:+.3f}")
        print()
