#!/usr/bin/env bash
# Whole-word models for the Free Spoken Digit Dataset, scored on its own split and on each speaker when left out.
#
#   run.sh [--corpus DIR] [--config TOML] [--exp DIR] [--jobs N] [--stage N] [--stop-stage N]
#
# Without --corpus, the dataset is downloaded from --url.
set -euo pipefail
recipe=$(dirname "$0")

corpus=
url=https://github.com/Jakobovski/free-spoken-digit-dataset/archive/26eb9aa.zip
config=$recipe/conf/fsdd.toml
exp=$recipe/exp
. "$recipe/../common.sh"
data=$exp/data

# train SPLIT
train() {
  despite_bad_files hmmkit train "$data/$1/train" -o "$exp/$1.model" --exp "$exp/$1" --config "$config" \
    ${jobs:+--jobs "$jobs"}
}

# recognise SPLIT SET ADAPTATION
recognise() {
  despite_bad_files hmmkit decode "$exp/$1.model" "$data/$1/$2" -o "$exp/decode/$1.$2.$3" \
    --grammar "$recipe/conf/digit.grammar" --adapt "$3" ${jobs:+--jobs "$jobs"}
}

if [ -z "$corpus" ] && corpus=$exp/corpus && step 1 "download"; then
  python "$recipe/../download.py" "$url" "$corpus" --audio recordings --count 3000
fi

if step 2 "data folders: the official split, and one for each speaker left out"; then
  python "$recipe/local/prepare.py" "$corpus" "$data"
fi

if step 3 "the official split, whose test speakers are also in training"; then
  train official
  recognise official test cmllr
fi

if step 4 "each speaker in turn, with models that never heard him"; then
  for split in "$data"/without-*; do
    split=$(basename "$split")
    train "$split"
    recognise "$split" unnamed none  # each file alone
    recognise "$split" test none     # with the mean and variance of all his files
    recognise "$split" test cmllr    # and with a transform from a first pass over them
  done
fi

if step 5 "score"; then
  for way in unnamed.none test.none test.cmllr; do
    cat "$exp"/decode/without-*.$way > "$exp/decode/all.$way"
  done
  results "$exp/RESULTS" \
    "Official split" "$data/official/test" "$exp/decode/official.test.cmllr" \
    "Speaker left out, each file alone" "$data/all" "$exp/decode/all.unnamed.none" \
    "Speaker left out, normalised only" "$data/all" "$exp/decode/all.test.none" \
    "Speaker left out, with CMLLR" "$data/all" "$exp/decode/all.test.cmllr"
fi
