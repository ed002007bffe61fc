/** BraidMQ has no policies. What one sets is given, once, to the queues and exchanges of the file that it matches. */
import { runInNewContext } from "node:vm";
import type { Fields } from "../../engine/admin/types";
import { BrokerError } from "../../engine/common/errors";
import type { DefinitionsFile } from "./file";

const MATCH_TIMEOUT_MS = 3_000;

export type Policy = DefinitionsFile["policies"][number] & { vhost: string };

export interface Subject {
  readonly vhost: string;
  readonly name: string;
  /** `exchange`, or the type of a queue. */
  readonly type: string;
  readonly arguments: Fields;
}

/** Of the policy's value and the declared one, the one that RabbitMQ uses. */
type Choice = (ofPolicy: unknown, declared: unknown, type: string) => unknown;

const declaredFirst: Choice = (_ofPolicy, declared) => declared;
const lower: Choice = (ofPolicy, declared) => Math.min(Number(ofPolicy), Number(declared));
const lowerLimit: Choice = (ofPolicy, declared) => {
  const limits = [Number(ofPolicy), Number(declared)];
  return limits.some((limit) => limit < 0) ? Math.max(...limits) : Math.min(...limits);
};

const QUEUES = ["classic", "quorum"];
const KEYS = new Map<string, [types: readonly string[], choose: Choice]>([
  ["message-ttl", [QUEUES, lower]],
  ["expires", [QUEUES, lower]],
  ["max-length", [QUEUES, lower]],
  ["max-length-bytes", [QUEUES, lower]],
  ["overflow", [QUEUES, (ofPolicy, declared, type) => (type === "quorum" ? ofPolicy : declared)]],
  ["dead-letter-exchange", [QUEUES, declaredFirst]],
  ["dead-letter-routing-key", [QUEUES, declaredFirst]],
  ["dead-letter-strategy", [["quorum"], declaredFirst]],
  ["delivery-limit", [["quorum"], lowerLimit]],
  ["consumer-timeout", [QUEUES, lower]],
  ["alternate-exchange", [["exchange"], declaredFirst]],
]);

export const isHonoured = (key: string): boolean => KEYS.has(key);

function appliesTo({ "apply-to": scope }: Policy, type: string): boolean {
  if (type === "exchange") return scope === "all" || scope === "exchanges";
  return ["all", "queues", type === "stream" ? "streams" : `${type}_queues`].includes(scope);
}

/** Undefined for what JavaScript cannot read as Erlang does. The `u` flag refuses the escapes that it lacks. */
export function patternOf({ pattern }: Policy): RegExp | undefined {
  const plain = pattern.replace(
    /\\([^\w\s])/g,
    (_, mark: string) => `\\u{${mark.charCodeAt(0).toString(16)}}`,
  );
  try {
    return new RegExp(plain, "u");
  } catch {
    return undefined;
  }
}

/** For each subject, the matching policy with the highest priority. Only that one counts. */
export function matchPolicies(
  policies: readonly Policy[],
  subjects: readonly Subject[],
): (Policy | undefined)[] {
  const ranked = policies
    .toSorted((a, b) => b.priority - a.priority)
    .map((policy) => ({ policy, pattern: patternOf(policy) }));
  let latest = "";
  const match = (): (Policy | undefined)[] =>
    subjects.map(
      ({ vhost, name, type }) =>
        ranked.find(({ policy, pattern }) => {
          latest = policy.name;
          return policy.vhost === vhost && appliesTo(policy, type) && pattern?.test(name);
        })?.policy,
    );
  try {
    // Only a script's timeout can stop a pattern that backtracks without end.
    return runInNewContext("match()", { match }, { timeout: MATCH_TIMEOUT_MS });
  } catch (error) {
    if ((error as { code?: string }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    const message = `The policies take too long to match, the pattern of ${JSON.stringify(latest)} last of all`;
    throw new BrokerError("INVALID_ARGUMENT", message);
  }
}

/** The arguments that the policy adds or replaces, if any. */
export function argumentsOf(policy: Policy | undefined, subject: Subject): Fields | undefined {
  const entries = Object.entries(policy?.definition ?? {}).flatMap(([key, ofPolicy]) => {
    const [types, choose] = KEYS.get(key) ?? [];
    if (!types?.includes(subject.type)) return [];
    const name = subject.type === "exchange" ? key : `x-${key}`;
    const declared = subject.arguments[name];
    const value = declared === undefined ? ofPolicy : choose?.(ofPolicy, declared, subject.type);
    return value === declared ? [] : [[name, value]];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
