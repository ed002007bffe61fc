import { expect, test } from "vitest";
import { clientAddresses } from "./client-address";

test.each([
  [[], "10.0.0.1", "192.0.2.1", "10.0.0.1"],
  [["10.0.0.0/8"], "192.0.2.9", "192.0.2.1", "192.0.2.9"],
  [["10.0.0.0/8"], "::ffff:10.0.0.1", "192.0.2.1", "192.0.2.1"],
  [["10.0.0.0/8"], "10.0.0.1", "192.0.2.7, 192.0.2.1:4711, 10.0.0.2", "192.0.2.1"],
  [["10.0.0.1"], "10.0.0.1", "[2001:db8::1]:4711", "2001:db8::1"],
  [["10.0.0.1"], "10.0.0.1", "192.0.2.1, unknown", "10.0.0.1"],
  [["10.0.0.1"], "10.0.0.1", undefined, "10.0.0.1"],
])("trusting %j, a request from %s for %j is from %s", (trusted, remoteAddress, forwardedFor, client) => {
  const request = { socket: { remoteAddress }, headers: { "x-forwarded-for": forwardedFor } };
  expect(clientAddresses(trusted)(request)).toBe(client);
});
