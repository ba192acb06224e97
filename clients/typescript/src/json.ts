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
  if (value instanceof Map || value instanceof Set) {
    throw new TypeError(`${JSON.stringify(key)} is a Map or a Set, which JSON would leave empty`);
  }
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

/** JSON forgets a number's type. Gives each the type that it had in `sent`, or throws. */
export function restoreNumbers(value: unknown, sent: unknown, path: string): unknown {
  if (Array.isArray(value) && Array.isArray(sent)) {
    // An item that a reviewer added takes the type of the last.
    const like = (index: number): unknown => sent[Math.min(index, sent.length - 1)];
    return value.map((item, index) => restoreNumbers(item, like(index), `${path}.${index}`));
  }
  if (isRecord(value) && isRecord(sent)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        key,
        restoreNumbers(item, sent[key], `${path}.${key}`),
      ]),
    );
  }
  if (!isNumber(value) || !isNumber(sent)) return value;
  if (lossless.isLosslessNumber(sent)) {
    const approved = new lossless.LosslessNumber(String(value));
    return lossless.compareLosslessNumber(approved, sent) === 0 ? sent : approved;
  }
  if (typeof value === typeof sent) return value;
  if (typeof sent === "bigint" && Number.isInteger(value)) return BigInt(value as number);
  throw new RangeError(`${path} was edited to a value that a ${typeof sent} cannot hold`);
}

/** Lets the server refuse an edit that adds or removes an argument, or changes its type. */
export function schemaOf(args: Record<string, unknown>): object {
  const sent = Object.entries(args).filter(([, value]) => value !== undefined);
  return {
    type: "object",
    properties: Object.fromEntries(sent.map(([key, value]) => [key, typeOf(value)])),
    required: sent.map(([key]) => key),
    additionalProperties: false,
  };
}

function typeOf(value: unknown): { type?: string } {
  if (value === null) return {};
  if (typeof value === "bigint") return { type: "integer" };
  if (isNumber(value)) return { type: "number" };
  return { type: Array.isArray(value) ? "array" : typeof value };
}

function isNumber(value: unknown): boolean {
  return ["number", "bigint"].includes(typeof value) || lossless.isLosslessNumber(value);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  // Not compared with `Object.prototype`, since test runners load modules in another realm.
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}
