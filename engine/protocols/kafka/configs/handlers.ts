import type { Topic } from "../../../topics/types";
import type { Broker } from "../../../types";
import type { Handler, RequestContext } from "../context";
import { ERROR, Refusal, refusalOf } from "../errors";
import { changeEach, startEach } from "../handlers/each";
import { ILLEGAL_NAME, isKafkaName, UNKNOWN_TOPIC } from "../topic-lookup";
import type { RequestOf, ResponseOf } from "../wire/apis";
import { RESOURCE } from "../wire/families/configs";
import { type ConfigEdits, changeOf, checkSyncPromise, editsOf, givenText } from "./config-change";
import { describeBrokerConfigs } from "./describe-broker";
import { type DescribedConfig, describeTopicConfigs, SOURCE } from "./describe-topic";
import { INERT_CONFIGS, OWN_CONFIGS, SETTING_CONFIGS } from "./topic-configs";
import { invalidConfig, itemsOf, TYPE_CODE } from "./value-types";

interface Resource {
  readonly type: number;
  readonly name: string;
}

type Operation = RequestOf<"IncrementalAlterConfigs">["resources"][number]["configs"][number];

const OPERATION = { set: 0, delete: 1, append: 2, subtract: 3 } as const;
const NO_CONFIGS = new Refusal(ERROR.INVALID_REQUEST, "Only topics and brokers have configs");
const READ_ONLY = new Refusal(
  ERROR.INVALID_REQUEST,
  "A broker's configs are read-only. Set the config on a topic, or restart the node with other flags",
);

const keyOf = ({ type, name }: Resource): string => `${type} ${name}`;

export const describeConfigs: Handler<"DescribeConfigs"> = async (request, context) => {
  const { includeSynonyms, includeDocumentation } = request;
  // One answer is a hundred times the size of its question, so none is given twice.
  const distinct = new Map(request.resources.map((resource) => [keyOf(resource), resource]));
  const resources = await startEach(distinct.values(), ({ type, name, configNames }) => {
    try {
      const describe = describerOf({ type, name }, context);
      const wanted = configNames?.length ? new Set(configNames) : undefined;
      return {
        type,
        name,
        // Made as it is encoded, so that the configs of many topics are never all on the heap.
        get configs() {
          return describe()
            .filter((config) => wanted?.has(config.name) ?? true)
            .map((config) => ({
              ...config,
              synonyms: includeSynonyms ? synonymsOf(config) : undefined,
              documentation: includeDocumentation ? config.documentation : null,
            }));
        },
      };
    } catch (error) {
      return { type, name, ...refusalOf(error) };
    }
  });
  return { resources };
};

/** Unsets every config of Kafka's that the request leaves out. */
export const alterConfigs: Handler<"AlterConfigs"> = (request, { node }) =>
  alter(node.broker, request, ({ configs }) => {
    const edits = editsOf(configs, givenText);
    for (const name of [...SETTING_CONFIGS.keys(), ...INERT_CONFIGS.keys()]) {
      if (!edits.has(name) && !OWN_CONFIGS.includes(name)) edits.set(name, null);
    }
    return edits;
  });

export const incrementalAlterConfigs: Handler<"IncrementalAlterConfigs"> = (request, { node: { broker } }) =>
  alter(broker, request, ({ configs }, topic) =>
    editsOf(configs, (config) => textAfter(config, broker, topic)),
  );

function describerOf(resource: Resource, context: RequestContext): () => DescribedConfig[] {
  const { broker } = context.node;
  if (resource.type !== RESOURCE.broker) {
    const topic = topicOf(broker, resource);
    return () => describeTopicConfigs(broker, topic);
  }
  // The empty name asks for the defaults that were set on the running cluster, and none can be.
  if (resource.name === "") return () => [];
  if (resource.name === String(broker.nodeId)) return () => describeBrokerConfigs(context);
  throw new Refusal(ERROR.INVALID_REQUEST, `This is node ${broker.nodeId}, not ${resource.name}`);
}

function synonymsOf({
  name,
  value,
  source,
  defaultText,
}: DescribedConfig): { name: string; value: string; source: number }[] {
  const overridden = source === SOURCE.topic ? [{ name, value: defaultText, source: SOURCE.default }] : [];
  return [{ name, value, source }, ...overridden];
}

function topicOf(broker: Broker, { type, name }: Resource): Topic {
  if (type !== RESOURCE.topic) throw type === RESOURCE.broker ? READ_ONLY : NO_CONFIGS;
  const topic = broker.topics.find(name);
  if (!topic) throw isKafkaName(name) ? UNKNOWN_TOPIC : ILLEGAL_NAME;
  return topic;
}

async function alter<Altered extends Resource>(
  broker: Broker,
  request: { readonly resources: readonly Altered[]; readonly validateOnly: boolean },
  editsFor: (resource: Altered, topic: Topic) => ConfigEdits,
): Promise<ResponseOf<"AlterConfigs">> {
  const results = await changeEach(broker.topics, request.resources, keyOf, async (resource) => {
    const topic = topicOf(broker, resource);
    const edits = editsFor(resource, topic);
    const change = changeOf(edits, broker.topics);
    checkSyncPromise(edits, broker.topics.planChange(topic, change));
    if (!request.validateOnly) await broker.topics.change(topic, change);
    return undefined;
  });
  return { resources: results.map(([{ type, name }, refusal]) => ({ type, name, ...refusal })) };
}

function textAfter(config: Operation, broker: Broker, topic: Topic): string | null {
  const { name, operation } = config;
  if (operation === OPERATION.delete) return null;
  if (config.value === null) throw new Refusal(ERROR.INVALID_REQUEST, `${name} has no value`);
  if (operation === OPERATION.set) return givenText(config);
  if (operation !== OPERATION.append && operation !== OPERATION.subtract) {
    throw new Refusal(ERROR.INVALID_REQUEST, `There is no config operation ${operation}`);
  }
  const current = describeTopicConfigs(broker, topic).find((each) => each.name === name);
  if (current?.type !== TYPE_CODE.list)
    throw invalidConfig(`${name} is not a list, so it can only be set or deleted`);
  if (operation === OPERATION.append) return itemsOf(`${current.value},${givenText(config)}`).join(",");
  const removed = new Set(itemsOf(givenText(config)));
  return itemsOf(current.value)
    .filter((item) => !removed.has(item))
    .join(",");
}
