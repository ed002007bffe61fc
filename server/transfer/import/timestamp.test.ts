import fc from "fast-check";
import { expect, test } from "vitest";
import { newReading } from "../testing/files";
import { checkDatesDecided, parseTimestamp } from "./timestamp";

test.each([
  "2024-03-25T14:30:00.000Z",
  "2024-03-25T14:30:00.000999Z",
  "2024-03-25 14:30:00+00",
  "2024-03-25T20:00:00+05:30",
  "2024-03-25T10:30-0400",
  "2024/3/25 14:30 UTC",
  "25.03.2024 14:30:00 Z",
  "3/25/2024, 2:30:00\u{202f}PM GMT",
  "Mon, 25 Mar 2024 15:30:00 GMT+0100",
  "25-Mar-2024 14:30 UTC",
  "March 25, 2024 2:30 pm UTC",
  "1711377000000",
  "1711377000000.0",
  "1.711377000000E+12",
])("reads %s", (text) => {
  const reading = newReading();
  expect(parseTimestamp(text, 1, reading)).toBe(Date.UTC(2024, 2, 25, 14, 30));
  expect(reading.assumedUtc).toBe(false);
});

test("reads any ISO time as Date does", () => {
  const times = fc.date({ min: new Date(0), max: new Date("9999-12-31"), noInvalidDate: true });
  fc.assert(
    fc.property(times, (date) => parseTimestamp(date.toISOString(), 1, newReading()) === date.getTime()),
    { seed: 5, numRuns: 1000 },
  );
});

test.each(["2024-03-25", "25/03/2024 12:00 AM"])("takes %s as UTC and notes it", (text) => {
  const reading = newReading();
  expect(parseTimestamp(text, 1, reading)).toBe(Date.UTC(2024, 2, 25));
  expect(reading.assumedUtc).toBe(true);
});

test("dateOrder settles which number is the day", () => {
  expect(parseTimestamp("01/02/2024", 1, newReading({ dateOrder: "dmy" }))).toBe(Date.UTC(2024, 1, 1));
  expect(parseTimestamp("01/02/2024", 1, newReading({ dateOrder: "mdy" }))).toBe(Date.UTC(2024, 0, 2));
  expect(() => parseTimestamp("25/02/2024", 1, newReading({ dateOrder: "mdy" }))).toThrow("date order");
});

test("a date with two readings is refused unless another settles the order", () => {
  const reading = newReading();
  expect(parseTimestamp("01.02.2024", 2, reading)).toBe(Date.UTC(2024, 1, 1));
  parseTimestamp("01/02/2024", 3, reading);
  expect(() => checkDatesDecided(reading)).toThrow(/line 3: .*dateOrder/);
  parseTimestamp("25/02/2024", 4, reading);
  checkDatesDecided(reading);
  expect(parseTimestamp("01/02/2024", 3, reading)).toBe(Date.UTC(2024, 1, 1));
  expect(() => parseTimestamp("02/25/2024", 5, reading)).toThrow("date order");
});

test.each([
  ["25/03/24", "four-digit year"],
  ["1711377000", "seconds"],
  ["45376.5", "spreadsheet's days"],
  ["1.71138E+12", "rounded"],
  ["2023-02-29T00:00:00.000Z", "calendar"],
  ["2024-03-25T25:00:00Z", "clock"],
  ["25 Foo 2024", "calendar"],
  ["2024-03-25 14:30 EST", "neither a date"],
  ["1969-01-01T00:00:00.000Z", "before 1970"],
  ["9000000000000000", "too large"],
  ["99999999999999999999", "whole number"],
])("refuses %s", (text, cause) => {
  expect(() => parseTimestamp(text, 1, newReading())).toThrow(cause);
});
