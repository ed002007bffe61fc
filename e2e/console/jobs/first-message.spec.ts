import type { Page } from "@playwright/test";
import { expect, messageRows, openTab } from "../fixtures";
import { logIn, paste, type Shell, test } from "../pasting";

const ARRIVALS = {
  HTTP: "1 message has arrived in greetings.",
  Kafka: "2 messages have arrived in greetings.",
  MQTT: "1 message has arrived in greetings/mqtt.",
  AMQP: "1 message has arrived in jobs.",
};

async function sendByEachProtocol(page: Page, shell?: Shell) {
  const code = (step: string) => page.getByRole("region", { name: step }).locator("code");
  await page.getByRole("link", { name: "Connect", exact: true }).click();
  for (const [protocol, arrival] of Object.entries(ARRIVALS)) {
    await test.step(protocol, async () => {
      await openTab(page, protocol);
      await expect(page.getByRole("tabpanel", { name: protocol })).toBeVisible();
      await paste(code("Send a message"), shell);
      await expect(page.getByText(arrival)).toBeVisible();
      expect(await paste(code("Read it back"), shell)).toContain("hello");
    });
  }
  await openTab(page, "Kafka");
  await expect(page.getByText(ARRIVALS.Kafka)).toBeVisible();
  await page.getByRole("link", { name: "Open topic" }).click();
  await expect(messageRows(page)).toHaveText([/hello/, /hello/]);
}

test("from a first start to a first message by each protocol", async ({ page, ownNode }) => {
  await page.goto(ownNode.httpUrl);
  await expect(page.locator("code")).toContainText(`-b ${ownNode.kafkaAddress}`);
  await sendByEachProtocol(page);
});

test("the same where a client needs a login, TLS and a certificate", async ({ page, guarded }) => {
  await logIn(page, guarded.node, "/");
  await sendByEachProtocol(page, guarded.shell);
});
