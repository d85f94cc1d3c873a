#!/usr/bin/env bash
# Compiles with warnings as errors, and runs every linter and type checker.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh lint

echo "-Werror"
cmake -B build -DPPU_WERROR=ON -DPPU_TESTS=ON >/dev/null
cmake --build build --parallel "$(nproc)" >/dev/null

echo "layers"
/usr/bin/python3 scripts/check_layers.py
echo "clang-format"
git ls-files -z '*.c' '*.h' '*.cc' | xargs -0 clang-format --dry-run --Werror
# It reports clang's own warnings too, so a build with clang would add nothing.
echo "clang-tidy"
git ls-files -z '*.c' 'src/*.cc' |
    xargs -0 -P "$(nproc)" -n 8 clang-tidy -p build --quiet \
        --extra-arg=-Wno-unknown-warning-option 2>&1 |
    { grep -v ' warnings\? generated\.$' || true; }
echo "shellcheck"
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
echo "flake8 and mypy"
/usr/bin/python3 -m flake8
git ls-files -z '*.py' ':!tests' | xargs -0 /usr/bin/python3 -m mypy
echo "eslint and tsc"
git ls-files -z '*.js' '*.cjs' | NODE_PATH=/usr/share/nodejs xargs -0 /usr/bin/eslint -f unix
git ls-files -z 'src/*.js' | xargs -0 /usr/bin/tsc --noEmit --allowJs --checkJs --strict --target es2020
/usr/bin/tsc --noEmit --allowJs --checkJs --strict --target es2020 --lib es2020 \
    --module commonjs src/capture/inject/node*.cjs src/capture/node.d.ts
echo "All checks passed"
