import { expect, test } from "vitest";
import { certificateAlerts } from "./certificate-expiry";

const DAY_MS = 86_400_000;

test.each([
  [90, 30, undefined],
  [90, 20, "warning"],
  [90, 2, "critical"],
  [90, -1, "critical"],
  [1, 0.33, undefined],
  [1, 0.2, "warning"],
])("a certificate for %d days with %d left raises %s", (days, left, severity) => {
  const validity = { subject: "CN=a", startsAt: (left - days) * DAY_MS, expiresAt: left * DAY_MS };
  expect(certificateAlerts(new Map([["clients", { validity }]]), 0)[0]?.severity).toBe(severity);
});
