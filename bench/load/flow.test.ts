import { expect, onTestFinished, test, vi } from "vitest";
import { Meter } from "../measure/meter";
import { Flow } from "./flow";

/** The messages are their values alone, and `sent` gathers them. */
function startFlow(receivers = 1, shape = {}) {
  const meter = new Meter();
  const flow = new Flow({ valueBytes: 4, inFlight: 10, ...shape }, meter, (value) => value);
  const receipts = Array.from({ length: receivers }, () => flow.addReceiver());
  const sent = [];
  flow.start({
    write(bytes) {
      for (let at = 0; at < bytes.length; at += 4) sent.push(bytes.subarray(at, at + 4));
    },
  });
  function deliver(receipt, values) {
    for (const value of values) receipt.add(value, value.length);
    flow.advance();
  }
  return { meter, flow, receipts, sent, deliver };
}

test("a message is in flight until it is confirmed and the slowest receiver has it", () => {
  const { meter, flow, receipts, sent, deliver } = startFlow(2);
  deliver(receipts[0], sent.slice(0, 10));
  deliver(receipts[1], sent.slice(0, 6));
  expect([sent.length, meter.messages]).toEqual([10, 0]);
  flow.confirmed = 10;
  flow.advance();
  expect([sent.length, meter.messages]).toEqual([16, 12]);
});

test("laps of the ring pass the check in any order of arrival", () => {
  const { flow, receipts, sent, deliver } = startFlow();
  flow.confirmed = Number.POSITIVE_INFINITY;
  flow.limit = 205;
  while (sent.length > 0) deliver(receipts[0], sent.splice(0).reverse());
  expect(flow.done).toBe(205);
  flow.verify();
});

test("at a fixed rate a stall counts against the messages that it kept from being sent", () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const { meter, flow, receipts, sent, deliver } = startFlow(1, { perSecond: 1000 });
  flow.confirmed = Number.POSITIVE_INFINITY;
  expect(sent).toHaveLength(1);
  vi.advanceTimersByTime(99);
  while (sent.length > 0) deliver(receipts[0], sent.splice(0));
  const latenciesUs = meter.takeLatencies();
  expect(latenciesUs.count).toBe(100);
  expect(latenciesUs.percentile(50) / 1000).toBeCloseTo(49, 0);
});

test.each([
  ["a loss", (sent) => sent.slice(1), "10 messages were sent, and 9 arrived"],
  ["a repeat that hides a loss", (sent) => sent.with(0, sent[1]), "sent 1 times, and arrived 0"],
  ["a missing confirm", (sent) => sent, "10 messages were sent, and 0 were confirmed"],
])("%s fails the check", (_, arriving, message) => {
  const { flow, receipts, sent, deliver } = startFlow();
  deliver(receipts[0], arriving(sent));
  expect(() => flow.verify()).toThrow(message);
});
