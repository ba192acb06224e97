#!/usr/bin/env bash
# Installs the packed client outside the checkout, then type-checks and runs tests against it there.
# Needs `npm run build` first.
set -euo pipefail
package=$PWD
export SAYSO_TEST_BINARY=${SAYSO_TEST_BINARY:-$package/../../target/debug/sayso}
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT

npm pack --silent --pack-destination "$project" >/dev/null
cp test/{harness,fake.test}.ts "$project"
cd "$project"
echo '{"type": "module"}' >package.json
npm install --prefer-offline --ignore-scripts --no-audit --no-fund --loglevel error ./sayso-*.tgz
"$package/node_modules/.bin/tsc" --strict --module nodenext --target es2022 --lib es2023 \
  --skipLibCheck --typeRoots "$package/node_modules/@types" --types node fake.test.ts
node --test --test-reporter=spec fake.test.js
