// Reporting how an approved call ended. A generator ends long after its function has returned.
import { kindOf } from "./errors.js";
import type { Outcome } from "./types.js";

/** Never rejects. */
export type Report = (outcome: Outcome) => Promise<void>;

const SUCCEEDED: Outcome = { status: "succeeded" };
const ABANDONED: Outcome = {
  status: "failed",
  detail: "The caller stopped reading before the tool had finished.",
};

export async function runAndReport<T>(run: () => T, report: Report): Promise<Awaited<T>> {
  let result: Awaited<T>;
  try {
    result = await run();
  } catch (error) {
    await report(threw(error));
    throw error;
  }
  if (isGenerator(result, Symbol.asyncIterator)) {
    return followAsync(result as AsyncGenerator, report) as Awaited<T>;
  }
  if (isGenerator(result, Symbol.iterator)) {
    return follow(result as Generator, report) as Awaited<T>;
  }
  await report(SUCCEEDED);
  return result;
}

/** By its methods, since a compiler may have turned a generator into a plain object. */
function isGenerator(value: unknown, iterator: symbol): boolean {
  if (typeof value !== "object" || value === null) return false;
  return [iterator, "next", "throw"].every((key) => typeof Reflect.get(value, key) === "function");
}

async function* followAsync(generator: AsyncGenerator, report: Report): AsyncGenerator {
  let outcome = ABANDONED;
  try {
    const result: unknown = yield* generator;
    outcome = SUCCEEDED;
    return result;
  } catch (error) {
    outcome = threw(error);
    throw error;
  } finally {
    await report(outcome);
  }
}

function* follow(generator: Generator, report: Report): Generator {
  let outcome = ABANDONED;
  try {
    const result: unknown = yield* generator;
    outcome = SUCCEEDED;
    return result;
  } catch (error) {
    outcome = threw(error);
    throw error;
  } finally {
    void report(outcome);
  }
}

function threw(error: unknown): Outcome {
  return { status: "failed", detail: `The tool threw ${kindOf(error)}.` };
}
