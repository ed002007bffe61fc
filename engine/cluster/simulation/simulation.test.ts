import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { seeds } from "../../testing/random";
import { LocalStore } from "../../topics/replicas/local-store";
import { Isr } from "../replication/isr";
import * as logMatch from "../replication/log-match";
import { Receipts } from "../replication/receipts";
import { Violation } from "./checks/violation";
import { simulate } from "./simulate";

const SEEDS_PER_TEST = 50;
const MAX_SEEDS_TO_CATCH = 300;

const all = seeds(300);
const runs = all.filter((seed) => seed % SEEDS_PER_TEST === 0);

test.each(runs)("the cluster keeps its promises from seed %i on", { timeout: 300_000 }, async (first) => {
  for (const seed of all.slice(first, first + SEEDS_PER_TEST)) {
    await expect(simulate(seed), `npm run simulate -- --trace ${seed}`).resolves.toBeDefined();
  }
});

test("a seed gives the same trace every time, and another seed another", async () => {
  const traceOf = async (seed) => {
    const lines = [];
    await simulate(seed, (line) => lines.push(line));
    return lines.join("\n");
  };
  const first = [await traceOf(1), await traceOf(2), await traceOf(3)];
  expect(first[0]).toMatch(/FAULT.*type:append/s);
  expect(new Set(first).size).toBe(3);
  expect([await traceOf(1), await traceOf(2), await traceOf(3)]).toEqual(first);
});

describe("a planted bug is caught:", { timeout: 300_000 }, () => {
  afterEach(() => vi.restoreAllMocks());

  /** By a check, and not because the product stumbles over it. */
  async function expectViolation(pattern) {
    for (let seed = 0; seed < MAX_SEEDS_TO_CATCH; seed++) {
      const outcome = await simulate(seed).catch((error) => error);
      if (outcome instanceof Violation && pattern.test(outcome.message)) return;
    }
    expect.fail(`No seed breaks ${pattern}`);
  }

  /** Not vi.spyOn, which would keep the arguments of every call. */
  function replace(prototype, name, wrap) {
    const original = prototype[name];
    prototype[name] = function (...args) {
      return wrap.call(this, () => original.apply(this, args), ...args);
    };
    onTestFinished(() => {
      prototype[name] = original;
    });
  }

  test("no epoch truncation", async () => {
    vi.spyOn(logMatch, "findDivergence").mockResolvedValue(undefined);
    await expectViolation(/has two values|lacks the committed/);
  });

  test("an ISR shrink counted before it commits", async () => {
    replace(Isr.prototype, "propose", function (propose, next) {
      propose();
      this.members = this.members.filter(({ nodeId }) => next.isr.includes(nodeId));
    });
    await expectViolation(/may be elected, and lacks the committed/);
  });

  test("an ISR addition counted only once it commits", async () => {
    replace(Isr.prototype, "propose", function (propose) {
      propose();
      this.members = this.members.filter(({ nodeId }) => this.state.isr.includes(nodeId));
    });
    await expectViolation(/may be elected, and lacks the committed/);
  });

  test("a follower that confirms what it has not synced", async () => {
    replace(Receipts.prototype, "noteWrite", () => {});
    await expectViolation(/may be elected, and lacks the committed/);
  });

  test("no skip over the offsets of lost memory data", async () => {
    replace(LocalStore.prototype, "ceilingOf", () => 0);
    await expectViolation(/has two values|high watermark fell/);
  });

  test("a follower that is never admitted again", async () => {
    replace(Isr.prototype, "admitIfPrompt", () => {});
    await expectViolation(/does not heal/);
  });
});
