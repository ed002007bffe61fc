import { Metrics } from "../../../metrics/metrics";
import { eventually, openClient } from "../../../protocols/amqp/topology/testing/client";
import { adminOf } from "../../testing/admins";

export const at = (name, fields = {}) => ({ vhost: "/", name, ...fields });

export async function openAmqpAdmin() {
  const client = await openClient();
  return { client, admin: adminOf(client.broker, new Metrics(), { amqp: client.model }) };
}

export const whenEnded = (admin, { jobId }) =>
  eventually(async () => {
    const job = await admin.getJob({ id: jobId });
    if (job.state === "running") throw new Error("It still runs");
    return job;
  });
