// What the checks read: the Rust tests' recordings, and the vendors' files.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../../..");

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

/** The distinct payloads of one kind that the stand-ins recorded, oldest first. */
export function recorded(kind) {
  assert(process.env.SAYSO_TEST_RECORD, "set SAYSO_TEST_RECORD, and run the Rust tests first");
  const folder = join(process.env.SAYSO_TEST_RECORD, kind);
  const names = readdirSync(folder).sort();
  assert(names.length > 0, `nothing was recorded in ${folder}`);
  const texts = new Set(names.map((name) => readFileSync(join(folder, name), "utf8")));
  return [...texts].map((text) => JSON.parse(text));
}

/** A vendor's file, which this repository does not carry: `{ content }`, or `{ absent: why }`. */
export function vendorFile(name) {
  const path = join(ROOT, "../shared/data", name);
  return existsSync(path) ? { content: readJson(path) } : { absent: `no file at ${path}` };
}
