/** Stands in for your application: it writes to the topic `ticks` once a second. */
import { setTimeout as sleep } from "node:timers/promises";

const { BROKER_URL, BROKER_USER, BROKER_PASSWORD } = process.env;
const authorization = `Basic ${Buffer.from(`${BROKER_USER}:${BROKER_PASSWORD}`).toString("base64")}`;

async function post(path, body) {
  const response = await fetch(`${BROKER_URL}/api/v1${path}`, {
    method: "POST",
    headers: { authorization, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await response.json();
  // 409: the topic is there from an earlier run.
  if (!response.ok && response.status !== 409) throw new Error(answer.message);
}

await post("/topics", { name: "ticks" });
for (let tick = 1; ; tick++) {
  await post("/topics/ticks/messages", { messages: [{ value: `tick ${tick}` }] });
  await sleep(1000);
}
