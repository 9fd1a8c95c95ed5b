#!/usr/bin/env bash
# Reed and Lee's tagger on any corpus. Stages 1 to 10 train it a step at a time on four fifths of the artists,
# and score the other fifth. Stage 11 cross-validates it against the other systems and its controls.
#
#   run.sh TAGS [--artists FILE] [--config TOML] [--folds N] [--exp DIR] [--jobs N] [--stage N] [--stop-stage N]
#
# TAGS has lines of path, tab, tag. The artist list has lines of path, tab, artist.
set -euo pipefail
recipe=$(dirname "$0")

artists=
config=$recipe/conf/tagger.toml
folds=10
exp=$recipe/exp
. "$recipe/../common.sh"
[ $# -eq 1 ] || fail "give one tag list; see --help"
tags=$1

asm_stage() { asm stage "$@" --exp "$exp" --config "$config" ${jobs:+--jobs "$jobs"}; }

if step 1 "hold out a fifth of the artists"; then
  python "$recipe/local/split.py" "$tags" "$exp/split" ${artists:+--artists "$artists"}
fi

if step 2 "MFCCs with deltas and accelerations"; then
  despite_bad_files asm_stage features --tags "$exp/split/train.tsv" ${artists:+--artists "$artists"}
fi

if step 3 "cut the bootstrap songs where their spectrum changes"; then
  asm_stage segment
fi

if step 4 "cluster the segments into a vocabulary of units"; then
  asm_stage quantise
fi

if step 5 "give each unit an HMM"; then
  asm_stage bootstrap
fi

if step 6 "alternate Baum-Welch and Viterbi"; then
  rounds=$(python "$recipe/local/rounds.py" "$config")
  for round in $(seq "$rounds"); do
    asm_stage reestimate --round "$round"
    asm_stage decode --round "$round"
  done
fi

if step 7 "count unigrams and bigrams"; then
  asm_stage count
fi

if step 8 "weight by entropy, and reduce by SVD"; then
  asm_stage lsa
fi

if step 9 "one SVM a tag"; then
  asm_stage svm
fi

if step 10 "tag the held-out songs, and score them"; then
  python "$recipe/local/score.py" "$exp" ${jobs:+--jobs "$jobs"}
fi

if step 11 "the papers' comparison, by cross-validation"; then
  despite_bad_files asm evaluate "$tags" -o "$exp/comparison" --folds "$folds" --config "$config" \
    ${artists:+--artists "$artists"} ${jobs:+--jobs "$jobs"}
fi

python "$recipe/local/results.py" "$exp" > "$exp/RESULTS"
