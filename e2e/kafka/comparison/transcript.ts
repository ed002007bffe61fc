/** Runs a script against one broker, and keeps its answers in a form that can be held against another's. */
import { setTimeout as sleep } from "node:timers/promises";
import { connectRawClient } from "../../../engine/protocols/kafka/testing/raw-client";
import { baseOffsetOf, batchesIn, recordCountOf } from "../../../engine/records/batch-header";

/** Free text, and what each broker makes up for itself. Only whether it is there counts. */
const OWN_CHOICE = new Set(
  "clusterId host port path topicId sessionId producerId memberId leaderEpoch logAppendTimeMs totalBytes usableBytes sizeBytes memberEpoch groupEpoch assignmentEpoch heartbeatIntervalMs".split(
    " ",
  ),
);
const IGNORED = new Set(["errorMessage", "recordErrors", "documentation"]);
/** Kafka answers these lists in the order of a hash table. */
const UNORDERED = new Set(["topics", "partitions", "resources", "configs", "groups", "coordinators"]);
const ABSENT = new Set([-1, 0, "", null, "0".repeat(32)]);

const keyOf = (item) => item?.name ?? item?.index ?? item?.groupId ?? item?.key;

function flatten(value, path, field, into) {
  if (IGNORED.has(field) || value === undefined) return into;
  // No list and an empty one mean the same here.
  if (field === "abortedTransactions" && value === null) return into;
  if (Buffer.isBuffer(value)) {
    const batches = () =>
      [...batchesIn(value)].map((batch) => `${baseOffsetOf(batch)}+${recordCountOf(batch)}`).join();
    return into.set(path, field === "records" ? batches() : value.toString("hex"));
  }
  if (value === null || typeof value !== "object") {
    // Kafka's first leader epoch is 0.
    const isAbsent =
      field === "leaderEpoch" ? value === -1 : ABSENT.has(value) && !(field === "producerId" && value === 0);
    return into.set(
      path,
      (OWN_CHOICE.has(field) || (field === "leader" && typeof value === "string")) && !isAbsent
        ? "given"
        : value,
    );
  }
  const seen = new Set();
  for (const [name, member] of Object.entries(value)) {
    if (name === "logStartOffset" && value.errorCode !== 0) continue;
    let key = Array.isArray(value) && UNORDERED.has(field) ? (keyOf(member) ?? name) : name;
    while (seen.has(key)) key += "'";
    seen.add(key);
    flatten(member, `${path}.${key}`, name, into);
  }
  return into;
}

export async function transcriptOf(port, script) {
  const client = connectRawClient(port);
  const transcript = new Map();
  const note = (label, answer) => void flatten(answer, `${label}: `, "", transcript);
  await script({
    port,
    call: client.call,
    note,
    async ask(label, name, body, version) {
      const answer = await client.call(name, body, version);
      note(label, answer);
      return answer;
    },
    /** Kafka answers a change before its broker shows it. */
    async until(name, body, isDone, version) {
      for (const deadline = Date.now() + 60_000; ; await sleep(20)) {
        const answer = await client.call(name, body, version);
        if (isDone(answer)) return answer;
        if (Date.now() > deadline) throw new Error(`${name} still answers ${JSON.stringify(answer)}`);
      }
    },
  });
  client.socket.end();
  return transcript;
}

export function differencesBetween(kafka, braidmq) {
  const show = (value) => (value === undefined ? "nothing" : JSON.stringify(value));
  return [...new Set([...kafka.keys(), ...braidmq.keys()])]
    .filter((path) => kafka.get(path) !== braidmq.get(path))
    .map(
      (path) => `${path.replace(": .", ": ")} is ${show(braidmq.get(path))}, not ${show(kafka.get(path))}`,
    );
}
