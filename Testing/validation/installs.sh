#!/usr/bin/env bash
# Installs the last commit in three ways, under a path with a space and accents, and uses each.
# Usage: installs.sh PYTHON_3_11 PYTHON_3_12 DATA
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
archive=$(cd "$3" && pwd)/check
top=$(mktemp -d)
trap 'rm -rf "$top"' EXIT
mkdir "$top/Mes études" && cd "$top/Mes études"
git clone --quiet "$checkout" "$top/source"
for name in pelvis-002 lung1-002; do tar -xf "$archive/$name.tar.xz"; done

into() { echo "== $1"; "$2" -m venv "$1"; bin="$PWD/$1/bin"; }
pip() { "$bin/python" -m pip --quiet "$@"; }
use() { "$bin/autosegdose" "$@" >/dev/null 2>&1 || "$bin/autosegdose" "$@"; }
check_whole() {
  "$bin/python" -m pip freeze | grep -iE '^(numpy|scipy|torch|pydicom|simpleitk|typer)==' | xargs
  touch installed
  use demo -o "$1 démo"
  "$bin/autosegdose" contour pelvis-002/ct -o "$1 contours" 2>/dev/null
  test -z "$(find "$bin/.." -type f -newer installed -not -name '*.pyc')"
}

into "oldest, from a wheel" "$1"
pip wheel --no-deps "$top/source"
sed -n '/^dependencies/,/^]/s/ *"\([^>]*\)>=\([0-9.]*\).*/\1==\2/p' "$top/source/pyproject.toml" >oldest.txt
pip install --requirement oldest.txt autosegdose-*.whl
check_whole oldest

into "newest, from git" "$1"
pip install "git+file://$top/source"
check_whole newest

into "without torch" "$2"
pip install --no-deps autosegdose-*.whl
pip install --requirement "$top/source/requirements.txt" numpy scipy pydicom SimpleITK
drawn=pelvis-002/rtstruct.dcm dose=lung1-002/rtdose.dcm
use selftest
use inspect pelvis-002
use convert $drawn --ct pelvis-002/ct -o masques.seg.nrrd
use compare --reference $drawn --test masques.seg.nrrd --ct pelvis-002/ct -o géométrie
use dvh --dose $dose --structures lung1-002 -o dvh
use gamma --reference $dose --test $dose -o gamma
mkdir cohorte && cp -r pelvis-002 cohorte/a && cp -r pelvis-002 cohorte/b
use study cohorte -o étude --test "*_DL" --organ Prostate
{ "$bin/autosegdose" contour pelvis-002/ct -o out 2>&1 || true; } | grep "pip install torch"
echo "All three work."
