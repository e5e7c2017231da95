#!/bin/sh
# Starts the native program in the Python package, which finds its libraries from there.
# An entry point would put Python's start-up in front of every run.
self=$0
[ -L "$self" ] && self=$(readlink -f "$self")
case $self in
  */*) prefix=${self%/*}/.. ;;
  *) prefix=.. ;;
esac
[ -x "$prefix/bin/python3" ] && export ISOPLETH_PYTHON="${ISOPLETH_PYTHON:-$prefix/bin/python3}"
for packages in "$prefix"/lib*/python@Python_VERSION_MAJOR@.@Python_VERSION_MINOR@*/*-packages "$prefix"; do
  [ -x "$packages/isopleth/bin/isopleth" ] && exec "$packages/isopleth/bin/isopleth" "$@"
done
echo "isopleth: the package is not under $prefix; run 'python -m isopleth' instead" >&2
exit 127
