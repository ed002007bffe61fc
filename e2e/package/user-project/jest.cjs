const { startBroker } = require("braidmq");
const { createClient } = require("braidmq/client");

test("a broker starts and stops under fake timers, and serves under real ones", async () => {
  jest.useFakeTimers();
  const broker = await startBroker();
  jest.useRealTimers();
  const topic = await createClient({ url: broker.httpUrl }).topics.create.mutate({ name: "orders" });
  expect(topic.name).toBe("orders");
  jest.useFakeTimers();
  await broker.stop();
});
