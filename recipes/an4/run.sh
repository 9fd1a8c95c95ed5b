#!/usr/bin/env bash
# A recogniser for CMU's AN4 (spelt names, numbers and commands), scored on its test set and on held-out speakers.
#
#   run.sh [--corpus DIR] [--config TOML] [--exp DIR] [--jobs N] [--stage N] [--stop-stage N]
#
# Without --corpus, AN4 is downloaded from --url.
set -euo pipefail
recipe=$(dirname "$0")

corpus=
url=https://github.com/cmusphinx/an4/archive/b567d13.zip
config=$recipe/conf/an4.toml
exp=$recipe/exp
. "$recipe/../common.sh"
data=$exp/data

hmmkit_stage() { hmmkit stage "$@" --exp "$exp/train" --config "$config" ${jobs:+--jobs "$jobs"}; }

# recognise MODEL SET: with the speakers' normalisation alone, and with CMLLR from a first pass.
recognise() {
  for adapt in none cmllr; do
    despite_bad_files hmmkit decode "$1" "$data/$2" -o "$exp/decode/$2.$adapt" --adapt $adapt ${jobs:+--jobs "$jobs"}
  done
}

if [ -z "$corpus" ] && corpus=$exp/corpus && step 1 "download"; then
  python "$recipe/../download.py" "$url" "$corpus" --audio wav --count 1078
fi

if step 2 "data folders: the release's two sets, and four folds of the training speakers"; then
  python "$recipe/local/prepare.py" "$corpus" "$data"
fi

if step 3 "MFCCs, and each speaker's mean and variance"; then
  despite_bad_files hmmkit_stage features normalise --data "$data/train" --lexicon "$corpus/etc/an4.dic"
fi

if step 4 "monophones from a flat start"; then
  hmmkit_stage monophones
fi

if step 5 "tie triphones by decision trees, and grow their mixtures"; then
  hmmkit_stage tree triphones
fi

if step 6 "speaker-adaptive training"; then
  hmmkit_stage adapt
fi

if step 7 "an n-gram from the training text, and the finished model"; then
  hmmkit_stage language model
fi

if step 8 "recognise the test set"; then
  recognise "$exp/train/model.npz" test
fi

if step 9 "the same for each fold, trained without its speakers"; then
  for fold in fold0 fold1 fold2 fold3; do
    despite_bad_files hmmkit train "$data/not-$fold" --lexicon "$corpus/etc/an4.dic" -o "$exp/$fold.model" \
      --exp "$exp/$fold" --config "$config" ${jobs:+--jobs "$jobs"}
    recognise "$exp/$fold.model" $fold
  done
fi

if step 10 "score"; then
  for adapt in none cmllr; do
    cat "$exp"/decode/fold?.$adapt > "$exp/decode/train.$adapt"
  done
  results "$exp/RESULTS" \
    "Four folds of the training speakers, normalised only" "$data/train" "$exp/decode/train.none" \
    "Four folds of the training speakers, with CMLLR" "$data/train" "$exp/decode/train.cmllr" \
    "Test set, normalised only" "$data/test" "$exp/decode/test.none" \
    "Test set, with CMLLR" "$data/test" "$exp/decode/test.cmllr"
fi
