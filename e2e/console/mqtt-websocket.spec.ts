import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import type { Page } from "@playwright/test";
import type { RunningNode } from "../support/node";
import { expect, test } from "./fixtures";

const MQTT_JS = fileURLToPath(new URL("../../node_modules/mqtt/dist/mqtt.min.js", import.meta.url));

/** Has the page publish to itself, and gives what it got. */
async function echo(page: Page, { httpPort }: RunningNode): Promise<string> {
  // The console's policy would block a script tag.
  await page.evaluate(`${await readFile(MQTT_JS, "utf8")}\n;globalThis.mqtt = mqtt; null`);
  return page.evaluate((url) => {
    const client = globalThis.mqtt.connect(url, { reconnectPeriod: 0, protocolVersion: 5 });
    client.on("connect", () =>
      client.subscribe("browser/echo", { qos: 2 }, () => client.publish("browser/echo", "hello", { qos: 2 })),
    );
    return new Promise((resolve) => {
      client.on("message", (_topic, payload) => client.end(() => resolve(String(payload))));
      client.stream.on("close", () => client.disconnecting || resolve("refused"));
    });
  }, `ws://127.0.0.1:${httpPort}/mqtt`);
}

test("a browser speaks MQTT over WebSocket, but not from a page of another origin", async ({
  page,
  ownNode,
}) => {
  await page.goto(`${ownNode.httpUrl}/login`);
  expect(await echo(page, ownNode)).toBe("hello");

  const foreign = createServer((_request, response) => response.end("Another site")).listen(0, "127.0.0.1");
  await once(foreign, "listening");
  try {
    await page.goto(`http://127.0.0.1:${(foreign.address() as AddressInfo).port}`);
    const refusal = page.waitForEvent("console", (message) => message.text().includes("403"));
    expect(await echo(page, ownNode)).toBe("refused");
    await refusal;
  } finally {
    foreign.close().closeAllConnections();
  }
});
