import { expect, test } from "vitest";
import type { StorageStatus } from "../types";
import { alertsFor } from "./alerts";

const GIB = 2 ** 30;

const alertsWith = (status: Partial<StorageStatus>) =>
  alertsFor({
    status: {
      usedBytes: { memory: 0, kv: 0, segment: 0 },
      memoryBudgetBytes: GIB,
      diskFreeBytes: 50 * GIB,
      diskTotalBytes: 100 * GIB,
      diskFull: false,
      damage: [],
      failures: [],
      ...status,
    },
    minFreeDiskBytes: GIB / 2,
    anonymousListeners: [],
    hasUsers: false,
    heldBack: [],
    topicOfFile: () => null,
  });

test("a sound node has no alerts", () => {
  expect(alertsWith({})).toEqual([]);
});

test("a filling disk warns before it refuses", () => {
  expect(alertsWith({ diskFreeBytes: 3 * GIB })).toMatchObject([
    { severity: "warning", message: expect.stringMatching(/3 GiB free.*below 512 MiB/) },
  ]);
});

test("a failed write comes first, with its cause", () => {
  expect(alertsWith({ failures: ["Cannot sync a.log: EIO"], diskFreeBytes: GIB })).toMatchObject([
    { severity: "critical", message: expect.stringContaining("a.log: EIO") },
    { severity: "warning" },
  ]);
});

test("damage gives one alert for each file, up to a limit", () => {
  const damage = Array.from({ length: 200 }, (_, index) => ({
    file: `${index % 100}.log`,
    position: 900 - index,
  }));
  const alerts = alertsWith({ damage });
  expect(alerts).toHaveLength(21);
  expect(alerts[0].message).toMatch(/^0\.log is damaged at byte 800\./);
  expect(alerts[20].message).toBe("80 more files are damaged.");
});
