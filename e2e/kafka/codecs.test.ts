import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { installKafka } from "../../bench/peers/kafka";
import { QUICK_START } from "../../bench/peers/maven";
import {
  decodeBody,
  encodeBody,
  filledIn,
  SERVED,
  withOneNull,
} from "../../engine/protocols/kafka/testing/samples";
import { APIS } from "../../engine/protocols/kafka/wire/apis";
import { codecFor } from "../../engine/protocols/kafka/wire/codec";
import { runClient } from "./clients/run";

const classPath = await installKafka();
const SOURCE = fileURLToPath(new URL("clients/Recode.java", import.meta.url));

const numbersIn = (value) =>
  typeof value === "number"
    ? [value]
    : typeof value !== "object" || Buffer.isBuffer(value)
      ? []
      : Object.values(value ?? {}).flatMap(numbersIn);

function* samples() {
  for (const { name, version } of SERVED) {
    const codec = codecFor(APIS[name], version);
    for (const kind of ["request", "response"]) {
      const message = APIS[name][kind];
      const full = filledIn(message, version);
      // The broker only reads requests, so only there must it take every null that Java can send.
      for (const { path, value } of [
        { path: "", value: full },
        ...(kind === "request" ? withOneNull(message, full) : []),
      ]) {
        const bytes = encodeBody(message, codec, value);
        yield { label: `${name} ${version} ${kind}${path}`, name, kind, codec, message, path, value, bytes };
      }
    }
  }
}

test("every served version of every message is encoded as the Java client encodes it", {
  timeout: 180_000,
}, async () => {
  const all = [...samples()];
  const { child, lines } = runClient("java", [...QUICK_START, "-cp", classPath, SOURCE]);
  child.stdin.end(
    all
      .map(
        ({ name, codec, kind, bytes }) =>
          `${APIS[name].key} ${codec.version} ${kind} ${bytes.toString("hex")}\n`,
      )
      .join(""),
  );
  const answers = (await lines).map((line) => JSON.parse(line));
  expect(answers).toHaveLength(all.length);

  const dropped = new Set();
  for (const [at, { label, name, kind, codec, message, path, value, bytes }] of all.entries()) {
    const java = answers[at];
    if (java.isDropped) {
      dropped.add(`${name} ${codec.version}`);
    } else if (path === "") {
      const headerVersion =
        kind === "request" ? 1 + Number(codec.flexible) : Number(codec.tagsResponseHeader);
      expect
        .soft({ ...java, value: undefined }, label)
        .toEqual({ api: name, isDropped: false, headerVersion, hex: bytes.toString("hex") });
      // Equal bytes could still be cut into other fields.
      expect.soft(numbersIn(java.value).sort(), label).toEqual(numbersIn(value).sort());
      expect.soft(decodeBody(message, codec, bytes), label).toMatchObject(value);
    } else if (!java.error) {
      expect.soft(() => decodeBody(message, codec, bytes), label).not.toThrow();
    }
  }
  // These are advertised for librdkafka's sake and refused.
  expect([...dropped]).toEqual(["Produce 0", "Produce 1", "Produce 2"]);
});
