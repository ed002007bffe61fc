import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  amqpPublishCommand,
  joinCommand,
  mosquittoCommand,
  PASSWORD,
  produceCommand,
  shellQuote,
} from "./commands";

test("a shell reads each quoted word back unchanged", () => {
  const unit = fc.constantFrom(..."a0 '\"\\$`()*?~#&;|<>{}[]!=%/\né");
  const words = fc.sample(fc.string({ unit }), { seed: 1, numRuns: 500 });
  const printed = execFileSync("sh", ["-c", `printf '%s\\0' ${words.map(shellQuote).join(" ")}`]);
  expect(printed.toString().split("\0").slice(0, -1)).toEqual(words);
});

test("a plain word stays bare", () => {
  expect(shellQuote("127.0.0.1:9092")).toBe("127.0.0.1:9092");
});

test("a further node gets ports of its own on this machine, and a name on another", () => {
  const etcd = { endpoints: ["http://a:2379", "http://b:2379"], prefix: "/my cluster/" };
  const join = "--node-id 4 --etcd http://a:2379,http://b:2379 --etcd-prefix '/my cluster/'";
  expect(joinCommand(4, etcd, true)).toContain(`${join} --data-dir data-4 --http-port 3003`);
  expect(joinCommand(4, etcd, false, true)).not.toContain("--allow-anonymous");
  expect(joinCommand(4, etcd, false)).toContain(`${join} --host 0.0.0.0 --advertised-host HOST`);
});

test("each command has the login and the TLS that its own listener needs", () => {
  const addresses = { kafka: "k:1", mqtt: "[::1]:2", amqp: "a:3" };
  const node = { addresses, tls: true, user: "o'neil", needLogin: ["mqtt"], needCertificate: ["amqp"] };
  expect([
    produceCommand(node, "t"),
    mosquittoCommand("sub", node, []),
    amqpPublishCommand(node, { name: "q", vhost: "v" }),
  ]).toEqual([
    "echo hello | kcat -P -b k:1 -X security.protocol=ssl -X ssl.ca.location=ca.pem -t t",
    `mosquitto_sub -h ::1 -p 2 --cafile ca.pem -u ${shellQuote("o'neil")} -P ${PASSWORD}`,
    "amqp-publish -u amqps://a:3/v --cacert ca.pem --cert client.pem --key client.key -r q -p -b hello",
  ]);
});
