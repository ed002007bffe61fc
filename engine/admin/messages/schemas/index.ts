/** A topic's schema is one of its settings, so the catalog stores and replicates it, and it goes with the topic. */
import { BrokerError, messageOf } from "../../../common/errors";
import type { Topics } from "../../../topics/types";
import type { Served } from "../../gate/types";
import { requireTopic } from "../require";
import { wellFormed } from "../text";
import type { SchemaAdmin, SchemaOutcome, TopicSchema } from "../types";
import { parseAvroSchema } from "./avro-schema";
import { parseProtobufSchema } from "./protobuf-schema";

const MAX_SCHEMA_KIB = 128;
const MAX_CAUSE_LENGTH = 600;

export async function checkSchema({ format, text, messageType }: TopicSchema): Promise<void> {
  const sizeKib = Math.ceil(Buffer.byteLength(wellFormed(text, "text")) / 1024);
  if (sizeKib > MAX_SCHEMA_KIB)
    throw new BrokerError("INVALID_SETTING", `The schema has ${sizeKib} KiB, and may have ${MAX_SCHEMA_KIB}`);
  if (format === "avro" && messageType !== undefined)
    throw new BrokerError("INVALID_SETTING", "messageType goes only with the format protobuf");
  const parse = format === "avro" ? parseAvroSchema : parseProtobufSchema;
  try {
    if (text.includes("\0")) throw new Error("it holds NUL bytes. Give its source, as UTF-8 text");
    parse(text, messageType);
  } catch (error) {
    const cause = messageOf(error).slice(0, MAX_CAUSE_LENGTH);
    const label = format === "avro" ? "Avro" : "Protobuf";
    throw new BrokerError("INVALID_SETTING", `The ${label} schema is not valid: ${cause}`);
  }
}

export function createSchemaAdmin(topics: Topics): Served<SchemaAdmin> {
  async function store(name: string, schema: TopicSchema | null, dryRun: boolean): Promise<SchemaOutcome> {
    const topic = requireTopic(topics, name);
    const changesNothing = !schema && !topic.settings.schema;
    if (!dryRun && !changesNothing) await topics.change(topic, { settings: { schema } });
    return { dryRun, schema };
  }

  return {
    getSchema: async ({ name }) => ({ schema: requireTopic(topics, name).settings.schema }),
    async setSchema({ name, dryRun = false, format, text, messageType }) {
      const schema = { format, text, ...(messageType !== undefined && { messageType }) };
      await checkSchema(schema);
      return store(name, schema, dryRun);
    },
    deleteSchema: ({ name, dryRun = false }) => store(name, null, dryRun),
  };
}
