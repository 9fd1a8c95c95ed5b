#!/usr/bin/env bash
# A tour that needs no download: synthesise a small tagged corpus, train on it, and tag unseen clips.
# The music is synthetic and easy, so nothing here says how accurate the tagger is on real music.
#
#   run.sh [--exp DIR] [--config TOML] [--jobs N] [--stage N] [--stop-stage N]
set -euo pipefail
recipe=$(dirname "$0")

stage=0
config=$recipe/conf/demo.toml
exp=$recipe/exp
. "$recipe/../common.sh"

if step 0 "synthesise the corpus"; then
  python "$recipe/local/synthesise.py" "$exp/corpus"
fi

# Stages 1 to 11 are those of the real recipe.
"$recipe/../music_tagging/run.sh" "$exp/corpus/tags.tsv" --artists "$exp/corpus/artists.tsv" \
  --config "$config" --folds 3 --exp "$exp" --jobs "$jobs" --stage "$stage" --stop-stage "$stop_stage"

if step 12 "tag unseen clips, whose names give the right answers"; then
  asm tag -m "$exp/asm.model" "$exp/corpus/unseen"
  echo "These clips are synthetic: the figures show that the parts work, and are not a measure of accuracy."
  echo "The report is $exp/comparison/report.html"
fi
