import amqp from "amqplib";
import {
  button,
  createTopic,
  expect,
  messageRows,
  openTab,
  publish,
  runOfferedCommand,
  tableRows,
  test,
} from "./fixtures";

test("a queue is made, filled by the offered command, looked into, purged and deleted", async ({
  page,
  ownNode: node,
}) => {
  const dialog = page.getByRole("dialog");
  await page.goto(`${node.httpUrl}/queues`);
  await runOfferedCommand(page);
  await expect(tableRows(page, "Queues")).toHaveText([/^jobs.*Idle10/]);

  const name = "a/b <i>'%.rsc";
  await button(page, "Create queue").click();
  await dialog.getByLabel("Name", { exact: true }).fill(name);
  await dialog.getByText("Limits, dead letters and more").click();
  await dialog.getByLabel("Dead-letter routing key").fill("k");
  await expect(dialog.getByRole("alert")).toContainText("routing_key_but_no_dlx_defined");
  await dialog.getByLabel("Dead-letter exchange").fill("amq.fanout");
  await dialog.getByLabel("Maximum length").fill("5");
  await button(dialog, "Create").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
  const path = `/queues/${encodeURIComponent(name)}`;
  expect((await node.api("GET", path)).arguments).toMatchObject({ "x-max-length": 5 });

  await expect(page.getByText("No message is ready")).toBeVisible();
  await runOfferedCommand(page);
  await messageRows(page).click();
  await expect(page.locator("pre")).toHaveText("hello");
  await button(page, "Purge").click();
  await expect(dialog).toContainText("This removes 1 message.");
  await button(dialog, "Purge queue").click();
  await expect(page.getByText("No message is ready")).toBeVisible();

  await button(page, "Delete").click();
  await button(dialog, "Delete queue").click();
  await expect(tableRows(page, "Queues")).toHaveText([/^jobs/]);
  await page.goBack();
  await expect(page.getByText("There is no queue of this name")).toBeVisible();
});

test("a dead letter shows where it came from, and is redriven to its consumer", async ({ page, node }) => {
  const connection = await amqp.connect(`amqp://127.0.0.1:${node.amqpPort}`);
  const channel = await connection.createChannel();
  await channel.assertQueue("mail.dead");
  await channel.assertQueue("mail", { deadLetterExchange: "", deadLetterRoutingKey: "mail.dead" });
  let deliveries = 0;
  await channel.consume(
    "mail",
    (job) => job && (deliveries++ ? channel.ack(job) : channel.reject(job, false)),
    {
      consumerTag: "mailer",
    },
  );
  channel.sendToQueue("mail", Buffer.from("<b>welcome</b>"));

  await page.goto("/queues/mail.dead");
  await expect(messageRows(page)).toHaveText([/rejected <b>welcome<\/b>/]);
  await button(page, "Redrive").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("1 message would go to mail.");
  await button(dialog, "Redrive").click();
  await expect(dialog.getByRole("status")).toHaveText("Moved 1 message.");
  await button(dialog, "Done").click();
  await expect(page.getByText("No message is ready")).toBeVisible();

  await page.goto("/queues/mail?tab=consumers");
  await expect(tableRows(page, "Consumers")).toHaveText([/mailer.*Active/]);
  await expect(page.getByRole("figure", { name: "Acked", exact: true })).toContainText("1 in all");
  await connection.close();
});

test("the overview leads to a queue that is held up", async ({ page, node }) => {
  const insists = { "x-queue-type": "quorum", "x-dead-letter-strategy": "at-least-once" };
  const args = { ...insists, "x-message-ttl": 0, "x-dead-letter-exchange": "missing" };
  await node.api("POST", "/queues", { name: "stuck", arguments: args });
  await publish(node, "stuck", [{ value: "job" }]);
  await page.goto("/");
  await page.getByRole("link", { name: "Open queue" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("stuck");
  await expect(page.getByText('there is no exchange "missing"')).toBeVisible();
  await node.api("DELETE", "/queues/stuck");
});

test("an exchange is made and bound, and its tester follows the binding", async ({ page, node }) => {
  const dialog = page.getByRole("dialog");
  await createTopic(node, "billing");
  await page.goto("/topics/billing?tab=consumers");
  await button(page, "Attach a queue").click();
  await expect(dialog).toContainText("leaves its messages in place");
  await button(dialog, "Create").click();
  await expect(page).toHaveURL(/\/queues\/billing$/);

  await page.goto("/exchanges");
  await button(page, "Create exchange").click();
  await dialog.getByLabel("Name", { exact: true }).fill("events");
  await button(dialog, "Create").click();
  const tester = page.getByRole("region", { name: "Try a route" });
  await tester.getByLabel("Routing key").fill("order.paid");
  await expect(tester).toContainText("No queue would get it");

  await button(page.getByRole("region", { name: "Sends to" }), "Add binding").click();
  await dialog.getByLabel("To queue").fill("billing");
  await dialog.getByLabel("Binding key").fill("order.*");
  await button(dialog, "Bind").click();
  await expect(tester).toContainText("It would reach 1 queue: billing.");
  await tester.getByRole("link", { name: "billing" }).click();
  await openTab(page, "Bindings");
  await expect(tableRows(page, "Bindings")).toHaveText(["eventsorder.*"]);
  await button(page, "Delete binding").click();
  await button(dialog, "Unbind").click();
  await expect(page.getByText("The default exchange reaches it")).toBeVisible();
});

test("a definitions file is previewed and imported, and its virtual host is deleted", async ({
  page,
  node,
}) => {
  const definitions = {
    users: [{ name: "app" }],
    vhosts: [{ name: "shop/eu" }],
    queues: [{ vhost: "shop/eu", name: "carts" }],
    policies: [{ vhost: "shop/eu", name: "short", pattern: "^carts", definition: { "message-ttl": 60_000 } }],
  };
  const dialog = page.getByRole("dialog");
  const choose = (text: string) =>
    dialog
      .getByLabel("File")
      .setInputFiles({ name: "d.json", mimeType: "application/json", buffer: Buffer.from(text) });
  await page.goto("/vhosts");
  await button(page, "Import definitions").click();
  await choose("{ not json");
  await expect(dialog.getByRole("alert")).toContainText("is not JSON");
  await choose(JSON.stringify(definitions));
  await expect(dialog).toContainText("This creates 1 virtual host and 1 queue.");
  await expect(dialog.getByRole("listitem")).toHaveText([/policy short.*message-ttl 60000/, /user app/]);
  expect((await node.api("GET", "/vhosts")).total).toBe(1);
  await button(dialog, "Import").click();
  await button(dialog, "Done").click();

  await page.goto("/queues?vhost=shop%2Feu");
  await page.getByRole("link", { name: "carts" }).click();
  await openTab(page, "Details");
  await expect(page.getByRole("region", { name: "Arguments" })).toContainText(
    "x-message-ttl, by policy60000",
  );

  await page.goto("/vhosts");
  await button(page, "Delete shop/eu").click();
  await expect(dialog).toContainText("This removes 1 queue.");
  await button(dialog, "Delete virtual host").click();
  await expect(tableRows(page, "Virtual hosts")).toHaveCount(1);
});
