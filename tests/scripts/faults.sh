#!/bin/sh
exec "${builddir:?}/tests/faults" "$1"
