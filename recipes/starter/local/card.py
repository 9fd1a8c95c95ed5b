"""Write the figures and the credits that go with a model: card.py MODEL CREDITS_TSV FOLDER."""

import sys
from pathlib import Path

import asm
from hmmkit.files import write_text
from hmmkit.tables import read_table

model, credit_table, folder = map(Path, sys.argv[1:])
tagger = asm.load(model)

lines = [f"Held-out ROC AUC on {tagger.settings.fusion.folds} folds of the training artists", ""]
lines.append(f"{'tag':<26} clips with it  labelled    AUC")
for tag, record in tagger.validation.items():
    note = "  at chance" if record.at_chance else ""
    lines.append(f"{tag:<26} {record.songs:>13}  {record.labelled:>8}  {record.auc:.3f}{note}")
lines.append(f"{'mean':<51} {sum(record.auc for record in tagger.validation.values()) / len(tagger.tags):.3f}")
write_text(folder / "RESULTS", "\n".join(lines) + "\n")

artists = sorted({cells[1] for _, cells in read_table(credit_table)}, key=lambda name: (name.casefold(), name))
heading = "The model was trained on recordings by these artists, which Magnatune published."
write_text(folder / "CREDITS", "\n".join([heading, "", *artists]) + "\n")
