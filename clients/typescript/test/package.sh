#!/usr/bin/env bash
# Uses the packed client outside the checkout: its types, its fake, and the example on AI SDK 7.
# Needs what `npm test` builds.
set -euo pipefail
package=$PWD
export SAYSO_TEST_BINARY=${SAYSO_TEST_BINARY:-$package/../../target/debug/sayso}
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT

npm pack --silent --pack-destination "$project" >/dev/null
cp -r build/* test/{harness,fake.test}.ts "$project"
cd "$project"
echo '{"type": "module"}' >package.json
npm install --prefer-offline --ignore-scripts --no-audit --no-fund --loglevel error \
  ./sayso-*.tgz ai@7.1.5 zod@4.6.7
"$package/node_modules/.bin/tsc" --strict --module nodenext --target es2022 --lib es2023 \
  --skipLibCheck --typeRoots "$package/node_modules/@types" --types node fake.test.ts
# The one change that the manual asks for on version 7.
sed -i 's/result\.response\.messages/result.responseMessages/' examples/frameworks/vercel-ai.js

cd "$package"
node --test --test-reporter=spec "$project"/{fake,clients/typescript/test/vercel-ai}.test.js
