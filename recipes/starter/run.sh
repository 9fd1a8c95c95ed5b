#!/usr/bin/env bash
# Train the starter model on Emotify, and write its RESULTS and CREDITS.
#
#   run.sh EMOTIFY [--exp DIR] [--jobs N] [--stage N] [--stop-stage N]
#
# EMOTIFY holds the audio, tags.tsv, tags-tagatune.tsv, artists.tsv and credits.tsv (path, artist, album, title).
set -euo pipefail
recipe=$(dirname "$0")

exp=$recipe/exp
. "$recipe/../common.sh"
[ $# -eq 1 ] || fail "give the corpus's folder; see --help"
corpus=$1
model=$recipe/asm_starter/starter.model

if step 1 "train; a clip that the second list does not name is unlabelled for its tags"; then
  asm train "$corpus/tags.tsv" "$corpus/tags-tagatune.tsv" --artists "$corpus/artists.tsv" \
    -o "$model" --exp "$exp" ${jobs:+--jobs "$jobs"}
fi

if step 2 "each tag's figures, and the artists"; then
  python "$recipe/local/card.py" "$model" "$corpus/credits.tsv" "$recipe"
fi
