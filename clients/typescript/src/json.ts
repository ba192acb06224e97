// JSON in which no number changes its value.
import * as lossless from "lossless-json";

/** What `number` cannot hold becomes a `bigint`, or a `LosslessNumber` if it is no integer. */
export function parse(text: string): unknown {
  return lossless.parse(text, null, (digits) => {
    if (lossless.isSafeNumber(digits)) return Number(digits);
    return lossless.isInteger(digits) ? BigInt(digits) : new lossless.LosslessNumber(digits);
  });
}

export function stringify(value: object): string {
  return lossless.stringify(value, refuseInexact) as string;
}

function refuseInexact(key: string, value: unknown): unknown {
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  const cause = Number.isFinite(value)
    ? "is past 2^53 and may already be rounded; pass a bigint or a string"
    : "is not a finite number";
  throw new RangeError(`${JSON.stringify(key)} ${cause}`);
}

/** Refuses what would not come back from JSON as itself, such as a `Date` or a `Map`. */
export function requireData(value: unknown, path: string): void {
  if (lossless.isLosslessNumber(value)) return;
  if (Array.isArray(value) || isRecord(value)) {
    for (const [key, item] of Object.entries(value)) requireData(item, `${path}.${key}`);
  } else if (value !== null && ["object", "function", "symbol"].includes(typeof value)) {
    throw new TypeError(`${path} is not JSON data, so an approver could not see it`);
  }
}

/** JSON forgets that a small integer was a `bigint`. Gives it back the type it had in `sent`. */
export function restoreBigints(value: unknown, sent: unknown): unknown {
  if (typeof sent === "bigint" && Number.isInteger(value)) return BigInt(value as number);
  if (Array.isArray(value) && Array.isArray(sent)) {
    return value.map((item, index) => restoreBigints(item, sent[index]));
  }
  if (isRecord(value) && isRecord(sent)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, restoreBigints(item, sent[key])]),
    );
  }
  return value;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  // Not compared with `Object.prototype`, since test runners load modules in another realm.
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}
