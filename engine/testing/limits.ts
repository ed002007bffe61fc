import { onTestFinished } from "vitest";
import { LIMITS, type Limited } from "../common/node-limits";

/** Until the test ends. */
export function lowerLimit(what: Limited, value: number): void {
  const usual = LIMITS[what];
  LIMITS[what] = value;
  onTestFinished(() => {
    LIMITS[what] = usual;
  });
}
