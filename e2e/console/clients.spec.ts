import { connectRawClient } from "../../engine/protocols/kafka/testing/raw-client";
import { button, expect, tableRows, test } from "./fixtures";

test("connections are listed, paged, searched and ranked, and what they call themselves stays text", async ({
  page,
  ownNode,
}) => {
  await page.goto(`${ownNode.httpUrl}/clients`);
  await expect(page.getByText("No client is connected")).toBeVisible();

  const clients = Array.from({ length: 52 }, () => connectRawClient(ownNode.kafkaPort));
  for (const client of clients) await client.call("ApiVersions");
  const busy = clients[51];
  const introduce = () =>
    busy.call("ApiVersions", { clientSoftwareName: "<b>bold</b>", clientSoftwareVersion: "1.2" });
  await introduce();
  const rows = tableRows(page, "Clients");
  await expect(page.getByText("50 of 52 connections")).toBeVisible();
  await button(page, "Next").click();
  await expect(rows).toHaveCount(2);

  const traffic = setInterval(introduce, 20);
  try {
    await page.getByRole("radio", { name: "Busiest" }).click();
    await expect(rows.first()).toContainText("<b>bold</b> 1.2");
  } finally {
    clearInterval(traffic);
  }
  await page.getByRole("searchbox", { name: "Search clients" }).fill("BOLD");
  await expect(rows).toHaveCount(1);
  await introduce();
  for (const client of clients) client.socket.end();
  await expect(page.getByText("No connection matches")).toBeVisible();
});
