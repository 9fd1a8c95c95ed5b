# Sourced by every run.sh, after it has set its options' defaults:
#
#   exp=$recipe/exp
#   . "$recipe/../common.sh"
#
# Each `--some-name VALUE` on the command line then sets the variable some_name, and the other arguments are
# left in "$@". --help prints the comment at the top of run.sh.

stage=${stage:-1}
stop_stage=${stop_stage:-99}
jobs=${jobs:-}
scheduler=${HMMKIT_SCHEDULER:-}

usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

fail() {
  echo "$0: $*" >&2
  exit 2
}

# step N TITLE: true if stage N is to be run.
step() {
  [ "$stage" -le "$1" ] && [ "$1" -le "$stop_stage" ] && echo "== Stage $1: $2" >&2
}

# For commands that go on past a bad file: exit code 3 says that some failed and the rest were done.
despite_bad_files() {
  "$@" || [ $? -eq 3 ] || exit 1
}

# results FILE [TITLE REF HYP]...: print each word error rate, and keep them in FILE with the last one's details.
results() {
  local file=$1 report summary=
  shift
  while [ $# -gt 0 ]; do
    report=$(hmmkit score "$2" "$3")
    summary+="$1"$'\n'"  ${report%%$'\n'*}"$'\n'
    shift 3
  done
  printf '%s\nThe last of these in detail:\n%s\n' "$summary" "${report#*$'\n'}" > "$file"
  printf %s "$summary"
}

arguments=()
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) usage; exit 0 ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
    --*)
      name=${1#--}
      name=${name//-/_}
      [[ $name =~ ^[a-z][a-z0-9_]*$ && ${!name+set} ]] || fail "there is no option $1; see --help"
      [ $# -ge 2 ] || fail "$1 needs a value"
      printf -v "$name" %s "$2"
      shift 2
      ;;
    *) arguments+=("$1"); shift ;;
  esac
done
set -- ${arguments[@]+"${arguments[@]}"}
export HMMKIT_SCHEDULER=$scheduler # every long command takes it for --scheduler
[[ $stage$stop_stage =~ ^[0-9]+$ ]] || fail "--stage and --stop-stage take numbers"

# The checkout's own environment serves when none is active.
command -v asm > /dev/null || PATH=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.venv/bin:$PATH
command -v asm > /dev/null || fail "hmmkit is not installed; run \`make install\` first"
