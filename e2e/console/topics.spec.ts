import {
  button,
  createTopic,
  expect,
  messageRows,
  numbered,
  openTab,
  publish,
  runOfferedCommand,
  tableRows,
  test,
  topicPath,
} from "./fixtures";

test("the list is paged, searched, filtered and ranked", async ({ page, node }) => {
  const names = Array.from({ length: 55 }, (_, n) => `device-${n + 10}`);
  await Promise.all(
    names.map((name, n) => createTopic(node, name, [], { storage: n < 2 ? "memory" : "kv" })),
  );
  const rows = tableRows(page, "Topics");
  await page.goto("/topics");
  await page.getByLabel("Search topics").fill("DEVICE-");
  // A search takes effect a moment later, and goes back to the first page.
  await expect(page).toHaveURL(/DEVICE-/);
  await expect(page.getByText("50 of 55 topics")).toBeVisible();
  await button(page, "Next").click();
  await expect(rows).toContainText(names.slice(50));
  await page.reload();
  await expect(rows).toHaveCount(5);
  await expect(page.getByLabel("Search topics")).toHaveValue("DEVICE-");

  await page.getByLabel("Engine").selectOption("memory");
  await expect(rows).toHaveCount(2);
  await page.getByRole("radio", { name: "Busiest" }).click();
  await expect(async () => {
    await publish(node, "device-10", numbered(1));
    await publish(node, "device-11", numbered(500));
    await expect(rows).toContainText(["device-11", "device-10"], { timeout: 1000 });
  }).toPass();
});

test("the create form applies its fields, and says what is wrong before it is sent", async ({
  page,
  node,
}) => {
  await createTopic(node, "taken");
  await page.goto("/topics?create=1");
  await page.getByLabel("Name", { exact: true }).fill("taken");
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("exists");
  await page.getByLabel("Name", { exact: true }).fill("notes");
  await page.getByRole("radio", { name: "Scratch" }).click();
  await expect(page.getByText("A restart loses them")).toBeVisible();
  await page.getByLabel("Partitions").fill("3");
  await page.getByLabel("Retention time", { exact: true }).fill("1.5");
  await button(page, "Create").click();

  await openTab(page, "Partitions");
  await expect(tableRows(page, "Partitions")).toContainText(Array(3).fill("(1 of 1)"));
  await page.goBack();
  await expect(page.getByRole("tab", { selected: true })).toHaveText("Messages");
  expect(await node.api("GET", "/topics/notes")).toMatchObject({
    retentionMs: 5_400_000,
    storage: { engine: "memory" },
  });
});

test("settings and deletion show what would be lost before they act", async ({ page, node }) => {
  await createTopic(node, "archive", numbered(40));
  await page.goto("/topics/archive?tab=settings");
  await page.getByLabel("Retention time unit").selectOption("ms");
  await expect(page.getByText("This removes 40 messages")).toBeVisible();
  await button(page, "Discard").click();
  await page.getByLabel("Retention time", { exact: true }).fill("30");
  await expect(page.getByText("No stored message is removed")).toBeVisible();
  await button(page, "Save changes").click();
  await expect(page.getByText("Kept 30 days")).toBeVisible();
  expect(await node.api("GET", "/topics/archive")).toMatchObject({
    retentionMs: 30 * 86_400_000,
    messages: 40,
  });

  await button(page, "Delete…").click();
  await expect(page.getByText("This removes 40 messages")).toBeVisible();
  await expect(button(page, "Delete topic")).toBeDisabled();
  await page.getByLabel("to confirm").fill("delete");
  await button(page, "Delete topic").click();
  await expect(page).toHaveURL("/topics");
  await page.goto("/topics/archive");
  await expect(page.getByText("There is no topic of this name")).toBeVisible();
});

for (const name of ["a/b", "a%2Fb", "<b>it's 100%</b> $(echo a) `b` #1?x=é&y+z \\ [x].json"]) {
  test(`the name ${name} stays text, and its links and commands work`, async ({ page, node }) => {
    await createTopic(node, name);
    await page.goto(`/topics?search=${encodeURIComponent(name)}`);
    await page.getByRole("link", { name, exact: true }).click();
    await expect(page).toHaveURL(topicPath(name));
    await expect(page).toHaveTitle(`${name} · BraidMQ`);
    await runOfferedCommand(page);
    await openTab(page, "Storage");
    await expect(tableRows(page, "Index entries")).toHaveCount(1);

    await page.goto(topicPath(name));
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
    await expect(messageRows(page)).toContainText(["hello"]);
    await button(page, "Export or import").click();
    const exportPath = await page.getByRole("menuitem", { name: "CSV" }).getAttribute("href");
    expect(await (await page.request.get(exportPath ?? "")).text()).toContain("hello");
  });
}

test("captures are set in the create form and the settings, and an overlap names the other topic", async ({
  page,
  node,
}) => {
  await createTopic(node, "meters", [], { mqttFilters: ["meters/#"], partitions: 1 });
  await page.goto("/topics?create=1");
  await page.getByLabel("Name", { exact: true }).fill("sensors");
  await page.getByRole("radio", { name: "MQTT devices" }).click();
  const filters = page.getByLabel("Captured MQTT filters");
  await filters.fill("+/temperature");
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText('the topic "meters" captures');
  await filters.fill("sensors/#\n");
  await expect(page.getByRole("dialog").getByLabel("Partitions", { exact: true })).toHaveValue("12");
  await button(page.getByRole("dialog"), "Create").click();
  await openTab(page, "Settings");
  await expect(filters).toHaveValue("sensors/#");
  await filters.fill("sensors/#\nprobes/+");
  await button(page, "Save changes").click();
  await expect
    .poll(async () => (await node.api("GET", topicPath("sensors"))).mqttFilters)
    .toEqual(["sensors/#", "probes/+"]);
});
