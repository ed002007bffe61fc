import fc from "fast-check";
import { expect, test } from "vitest";
import { ProtocolError } from "../socket/types";
import { parseProxyHeader } from "./proxy-header";
import { proxyV2 } from "./testing/headers";

const IPV6 = `20010db8${"0".repeat(23)}1`;
const v1 = (line) => Buffer.from(`PROXY ${line}\r\n`);
const HEADERS = [
  [v1("TCP4 192.0.2.7 192.0.2.1 4000 1883"), { host: "192.0.2.7", port: 4000 }],
  [v1("TCP6 2001:0DB8:0::1 ::1 65535 1883"), { host: "2001:db8::1", port: 65_535 }],
  [v1("UNKNOWN"), undefined],
  [v1("UNKNOWN whatever follows"), undefined],
  [proxyV2("2111", "c0000207 c0000201 0fa0 075b"), { host: "192.0.2.7", port: 4000 }],
  [proxyV2("2111", "c0000207 c0000201 0fa0 075b 04 0003 000000"), { host: "192.0.2.7", port: 4000 }],
  [proxyV2("2121", `${IPV6} ${IPV6} 0fa0 075b`), { host: "2001:db8::1", port: 4000 }],
  [proxyV2("2011", "c0000207 c0000201 0fa0 075b"), undefined],
  [proxyV2("2100", ""), undefined],
];

test.each(HEADERS)(
  "header %# gives its client, and no part of it asks for bytes beyond it",
  (header, client) => {
    expect(parseProxyHeader(Buffer.concat([header, Buffer.from("next\r\n")]))).toEqual({
      sizeBytes: header.length,
      client,
    });
    for (let length = 1; length < header.length; length++) {
      const needed = parseProxyHeader(header.subarray(0, length));
      expect(needed > length && needed <= header.length).toBe(true);
    }
  },
);

test.each([
  [v1("TCP4 ::1 ::1 1 2"), "malformed"],
  [v1("TCP4 192.0.2.300 192.0.2.1 1 2"), "malformed"],
  [v1("TCP4 192.0.2.7 192.0.2.1 65536 2"), "malformed"],
  [v1(`UNKNOWN ${"x".repeat(100)}`), "malformed"],
  [proxyV2("2211", "c0000207 c0000201 0fa0 075b"), "malformed"],
  [proxyV2("2111", "c0000207"), "malformed"],
  [proxyV2("2111", "00".repeat(5000)).subarray(0, 16), "more than 4096 bytes"],
  [Buffer.from("POST"), "no PROXY header"],
])("bad header %# is refused", (bytes, reason) => {
  expect(() => parseProxyHeader(bytes)).toThrow(reason);
});

test("a header with any byte changed is read or refused, and never breaks the parser", () => {
  const property = fc.property(fc.constantFrom(...HEADERS), fc.nat(), fc.nat(255), ([header], at, byte) => {
    const bytes = Buffer.from(header);
    bytes[at % bytes.length] = byte;
    try {
      parseProxyHeader(bytes);
    } catch (error) {
      expect(error).toBeInstanceOf(ProtocolError);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
