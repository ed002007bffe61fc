import { expect, onTestFinished, test, vi } from "vitest";
import { UserRate, UserRates } from "./rates";

test("a quiet user may send a second's worth at once, and then waits for the tighter of its rates", () => {
  let now = 0;
  const rate = new UserRate({ messagesPerSecond: 100, bytesPerSecond: 1000 }, () => now);
  rate.charge(100, 500);
  expect(rate.waitMs).toBe(0);
  rate.charge(50, 0);
  expect(rate.waitMs).toBe(500);
  rate.charge(0, 2500);
  expect(rate.waitMs).toBe(2000);
  now = 3_600_000;
  rate.charge(200, 0);
  expect(rate.waitMs).toBe(1000);
});

test("connections that wait for one rate share it evenly", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const rate = new UserRate({ messagesPerSecond: 300 }, Date.now);
  rate.charge(301, 0);
  const senders = [0, 1, 2].map(() => ({
    sent: 0,
    wake() {
      for (; rate.admits(this); this.sent++) rate.charge(1, 0);
    },
  }));
  for (const sender of senders) sender.wake();
  vi.advanceTimersByTime(10_000);
  for (const { sent } of senders) expect(Math.abs(sent - 1000)).toBeLessThan(20);
});

test("a user has one rate until its limits change, and none without limits", () => {
  const rates = new UserRates();
  const of = (limits) => rates.of({ user: { name: "u", limits } });
  const first = of({ bytesPerSecond: 1 });
  expect(of({ bytesPerSecond: 1, connections: 5 })).toBe(first);
  expect(of({ bytesPerSecond: 2 })).not.toBe(first);
  expect(of({ connections: 5 })).toBeUndefined();
});
