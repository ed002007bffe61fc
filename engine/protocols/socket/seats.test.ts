import { expect, test, vi } from "vitest";
import { shareDescriptors } from "../../common/descriptors";
import { Seats } from "./seats";

function arrive(seats) {
  const member = { identity: undefined, isEnding: false, drop: vi.fn() };
  seats.arrive(member);
  return member;
}

function signIn(seats, member, { user = null, connections, clientId } = {}) {
  const identity = { claim: { user, clientId }, user: user ? { limits: { connections } } : undefined };
  const refusal = seats.signIn(member, identity);
  if (!refusal) member.identity = identity;
  return refusal;
}

test("a full node refuses at the login, and its oldest stranger gives way to the next", () => {
  const seats = new Seats(3);
  const [a, b, stalled] = [arrive(seats), arrive(seats), arrive(seats)];
  expect([signIn(seats, a), signIn(seats, b), signIn(seats, b)]).toEqual([undefined, undefined, undefined]);
  const late = arrive(seats);
  expect([a, b, stalled].map(({ drop }) => drop.mock.calls.length)).toEqual([0, 0, 1]);
  expect(signIn(seats, late)).toBe("The node has reached its limit of 2 connections");
  seats.leave(a);
  expect(signIn(seats, late)).toBeUndefined();
});

test("at its user's limit, a device may still replace its own connection", () => {
  const seats = new Seats(100);
  const as = (clientId) => signIn(seats, arrive(seats), { user: "u", connections: 1, clientId });
  expect(as("device")).toBeUndefined();
  expect([as("other"), as(undefined)]).toEqual(
    Array(2).fill('The user "u" has reached its limit of 1 connections'),
  );
  expect(as("device")).toBeUndefined();
});

test.each([1024, 20_000, 2 ** 20])("of %i descriptors, each share has some, and some are left", (total) => {
  const { files, http, clients } = shareDescriptors(total);
  expect(Math.min(files, http, clients)).toBeGreaterThan(50);
  expect(total - files - http - clients).toBeGreaterThanOrEqual(128);
});
