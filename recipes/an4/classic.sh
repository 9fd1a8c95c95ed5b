#!/usr/bin/env bash
# AN4 the classic way, tool by tool: monophones, then tied triphones, each grown to 8 Gaussians.
#
#   classic.sh --corpus DIR [--tools DIR] [--exp DIR] [--stage N] [--stop-stage N]
#
# --tools names a folder of HTK's own programs. Without it, hmmkit's are linked and used.
set -euo pipefail
recipe=$(cd "$(dirname "$0")" && pwd)

corpus=
tools=
exp=$recipe/exp/classic
. "$recipe/../common.sh"
[ -d "$corpus" ] || fail "--corpus must name AN4's folder, which run.sh downloads"
corpus=$(cd "$corpus" && pwd)
[ -n "$tools" ] || { tools=$exp/bin; hmmkit link-tools "$tools"; }
PATH=$(cd "$tools" && pwd):$PATH
export LC_ALL=C
mkdir -p "$exp/mfc"
cd "$exp"

# edit FROM TO LIST: HHEd, with the script on standard input.
edit() {
  mkdir -p "$2"
  cat > "$2/edit.hed"
  HHEd -H "$1/macros" -H "$1/hmmdefs" -M "$2" "$2/edit.hed" "$3" > "$2/edit.log" 2>&1
}

# train FOLDER LIST LABELS PASSES: HERest, in place.
train() {
  for _ in $(seq "$4"); do
    HERest -T 1 -t 250.0 150.0 1000.0 -s "$1/stats" -I "$3" -S train.scp -H "$1/macros" -H "$1/hmmdefs" -M "$1" "$2" \
      > "$1/train.log" 2>&1
    echo "$1: $(grep 'average log prob' "$1/train.log")"
  done
}

# grow NAME LIST LABELS: from NAME1 to NAME8.
grow() {
  for size in 2 4 8; do
    echo "MU $size {*.state[2-4].mix}" | edit "$1$((size / 2))" "$1$size" "$2"
    train "$1$size" "$2" "$3" 4
  done
}

# recognise FOLDER LIST. The scale and the penalty were chosen on a quarter of the training speakers, held out.
recognise() {
  HVite -H "$1/macros" -H "$1/hmmdefs" -S test.scp -l '*' -i "$1/test.mlf" -w bigram.slf -t 250.0 -s 9.0 -p -25.0 \
    dict "$2"
  HResults -I test.words.mlf words.list "$1/test.mlf" | tee "$1/results"
}

if step 1 "WAV files, transcripts and the dictionary"; then
  python "$recipe/local/to_wav.py" "$corpus/wav" wav
  for part in train test; do
    sed 's|.*/|mfc/|; s|$|.mfc|' "$corpus/etc/an4_$part.fileids" > $part.scp
    sed 's|</*s>||g; s|[()]||g' "$corpus/etc/an4_$part.transcription" |
      awk 'BEGIN { print "#!MLF!#" } { print "\"*/" $NF ".lab\""; for (i = 1; i < NF; i++) print $i; print "." }' \
        > $part.words.mlf
  done
  awk '{ word = $1; sub(/\(.*/, "", word); $1 = ""; print word tolower($0) " sp" }' "$corpus/etc/an4.dic" > lexicon
  { printf '%s [] sil\n' '!ENTER' '!EXIT'; sort -s -k1,1 lexicon; } > dict
  cut -d' ' -f1 lexicon | sort -u > words.list
  { cut -d' ' -f2- lexicon | tr ' ' '\n' | grep -vx sp; echo sil; } | sort -u > mono0.list
  { cat mono0.list; echo sp; } > mono.list
fi

if step 2 "features and the bigram"; then
  sed 's|mfc/\(.*\)\.mfc|wav/\1.wav &|' train.scp test.scp > code.scp
  HCopy -C "$recipe/conf/htk/mfcc.cfg" -S code.scp
  HLStats -b bigram.arpa -o words.list train.words.mlf
  cut -d' ' -f1 dict | uniq > words_ends.list
  HBuild -n bigram.arpa words_ends.list bigram.slf
fi

if step 3 "monophones from a flat start"; then
  mkdir -p flat
  {
    echo '~o <VecSize> 39 <MFCC_0_D_A_Z> ~h "proto" <BeginHMM> <NumStates> 5'
    for state in 2 3 4; do
      echo "<State> $state <Mean> 39 $(printf '0 %.0s' {1..39}) <Variance> 39 $(printf '1 %.0s' {1..39})"
    done
    echo '<TransP> 5  0 1 0 0 0  0 0.6 0.4 0 0  0 0 0.6 0.4 0  0 0 0 0.7 0.3  0 0 0 0 0 <EndHMM>'
  } > proto
  HCompV -f 0.01 -m -S train.scp -M flat proto
  { head -3 flat/proto; cat flat/vFloors; } > flat/macros
  while read -r phone; do sed "1,3d; s/\"proto\"/\"$phone\"/" flat/proto; done < mono0.list > flat/hmmdefs
  printf 'EX\nIS sil sil\nDE sp\n' > phones.led
  HLEd -l '*' -d dict -i flat.mlf phones.led train.words.mlf
  train flat mono0.list flat.mlf 4
fi

if step 4 "a short pause, realignment and mixtures"; then
  mkdir -p pause
  cp flat/macros flat/hmmdefs pause
  {
    echo '~h "sp" <BEGINHMM> <NUMSTATES> 3 <STATE> 2'
    sed -n '/~h "sil"/,/<ENDHMM>/p' flat/hmmdefs | sed '1,/<STATE> 3/d; /<STATE> 4/,$d'
    echo '<TRANSP> 3  0 1 0  0 0.5 0.5  0 0 0 <ENDHMM>'
  } >> pause/hmmdefs
  edit pause mono1 mono.list << 'END'
AT 2 4 0.2 {sil.transP}
AT 4 2 0.2 {sil.transP}
AT 1 3 0.3 {sp.transP}
TI silst {sil.state[3],sp.state[2]}
END
  printf 'EX\nIS sil sil\n' > phones.led
  HLEd -l '*' -d dict -i pause.mlf phones.led train.words.mlf
  train mono1 mono.list pause.mlf 2
  for _ in 1 2; do
    HVite -a -m -b '!ENTER' -o SWT -y lab -t 250.0 150.0 1000.0 -H mono1/macros -H mono1/hmmdefs -I train.words.mlf \
      -S train.scp -l '*' -i mono.mlf dict mono.list
    train mono1 mono.list mono.mlf 2
  done
  grow mono mono.list mono.mlf
  recognise mono8 mono.list
fi

if step 5 "word-internal triphones, tied by decision trees"; then
  printf 'WB sp\nWB sil\nTC\n' > tri.led
  HLEd -l '*' -n tri.list -i tri.mlf tri.led mono.mlf
  {
    echo "CL tri.list"
    grep -vx sil mono0.list | sed 's/.*/TI T_& {(*-&+*,&+*,*-&,&).transP}/'
  } | edit mono1 untied mono.list
  train untied tri.list tri.mlf 2
  printf 'RS cmu\nTC\n' > tri.ded
  sed 's/ sp$//' lexicon | sort -s -k1,1 > lexicon.sorted
  HDMan -g tri.ded -n dict.list tri.dict lexicon.sorted
  sort -u dict.list tri.list > full.list
  {
    echo "RO 100.0 untied/stats"
    sed 's/.*/& &/' mono0.list | cat "$recipe/conf/htk/classes.txt" - | awk '{
      left = $2 "-*"; right = "*+" $2
      for (i = 3; i <= NF; i++) { left = left "," $i "-*"; right = right ",*+" $i }
      print "QS \"L_" $1 "\" {" left "}\nQS \"R_" $1 "\" {" right "}" }'
    for state in 2 3 4; do
      grep -vx sil mono0.list | sed "s/.*/TB 350.0 \"&_s${state}_\" {(&,*-&,&+*,*-&+*).state[$state]}/"
    done
    printf 'AU full.list\nCO tied.list\nST trees\n'
  } | edit untied tied1 tri.list
  train tied1 tied.list tri.mlf 3
  grow tied tied.list tri.mlf
  recognise tied8 tied.list
fi
