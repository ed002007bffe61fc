/** Turns a definitions file into what the engine imports, and accounts for everything else in it. */
import type { Definitions, Fields, Omission, VhostFields } from "../../engine/admin/types";
import { BrokerError } from "../../engine/common/errors";
import type { DefinitionsFile } from "./file";
import { argumentsOf, isHonoured, matchPolicies, type Policy, patternOf, type Subject } from "./policies";

interface Translation {
  readonly definitions: Definitions;
  readonly leftOut: Omission[];
  readonly warnings: string[];
}

type Host = DefinitionsFile["vhosts"][number];

const TYPE = "x-queue-type";
const NO_LOGINS = "Users and their permissions are not imported";

const hasContent = (value: unknown): boolean =>
  typeof value === "object" && Object.keys(value ?? {}).length > 0;
const shown = (fields: [string, unknown][]): string =>
  fields.map(([key, value]) => `${key} ${JSON.stringify(value)}`).join(", ");

function hostFieldsOf({ name, default_queue_type, metadata }: Host): VhostFields {
  const type = default_queue_type ?? (metadata as Fields | null | undefined)?.default_queue_type;
  return { name, defaultQueueType: type === "quorum" ? "quorum" : "classic" };
}

function policyNotes(policy: Policy, matches: number): Pick<Translation, "leftOut" | "warnings"> {
  const { vhost, name, definition } = policy;
  const entries = Object.entries(definition);
  const honoured = shown(entries.filter(([key]) => isHonoured(key)));
  const others = shown(entries.filter(([key]) => !isHonoured(key)));
  const fate = patternOf(policy)
    ? `This is given to what it matches in the file (${matches}), and not to anything declared later.`
    : "Nothing gets this, since its pattern cannot be read here, and a policy below it may apply in its place.";
  const reasons = [
    "Policies are not kept.",
    honoured && `It sets ${honoured}. ${fate}`,
    others && `These have no effect: ${others}.`,
  ];
  const subject = `The policy ${JSON.stringify(name)} of ${JSON.stringify(vhost)}`;
  return {
    leftOut: [{ kind: "policy", vhost, name, reason: reasons.filter(Boolean).join(" ") }],
    warnings: honoured || !patternOf(policy) ? [`${subject} sets ${honoured || others}. ${fate}`] : [],
  };
}

function restOf(file: DefinitionsFile, hosts: readonly Host[], fallback: string): Omission[] {
  const omission = (kind: string, reason: string, name: string, vhost: string | null = null): Omission => ({
    kind,
    vhost,
    name,
    reason,
  });
  return [
    ...file.parameters
      .filter(
        ({ component }) => component !== "vhost-limits" || hosts.every(({ limits }) => !hasContent(limits)),
      )
      .map(({ component, name, vhost = fallback }) =>
        omission(component.replaceAll("_", " "), "BraidMQ has nothing like it", name, vhost),
      ),
    ...hosts
      .filter(({ limits }) => hasContent(limits))
      .map(({ name }) => omission("limits", "A virtual host has no limits", name)),
    ...file.users.map(({ name }) => omission("user", NO_LOGINS, name)),
    ...file.permissions.map(({ user, vhost = fallback }) => omission("permission", NO_LOGINS, user, vhost)),
    ...file.topic_permissions.map(({ user, vhost = fallback }) =>
      omission("topic permission", NO_LOGINS, user, vhost),
    ),
    ...file.global_parameters.map(({ name }) => omission("global parameter", "It is RabbitMQ's own", name)),
  ];
}

/** `givenVhost` is for the entries that name none, as in the export of one virtual host. */
export function translate(file: DefinitionsFile, givenVhost: string | undefined): Translation {
  if (!Object.values(file).some((value) => !Array.isArray(value) || value.length > 0))
    throw new BrokerError("INVALID_ARGUMENT", "The body holds no definitions");
  const entries = [file.exchanges, file.queues, file.bindings, file.policies].flat();
  const isOfOneHost =
    file.original_vhost_name !== undefined || entries.some(({ vhost }) => vhost === undefined);
  if (givenVhost !== undefined && !isOfOneHost)
    throw new BrokerError("INVALID_ARGUMENT", "vhost: each entry of this file names its own virtual host");
  const fallback = givenVhost ?? file.original_vhost_name ?? "/";
  const hosts = [...file.vhosts];
  if (isOfOneHost && !hosts.some(({ name }) => name === fallback))
    hosts.push({ name: fallback, metadata: file.metadata, limits: file.limits });
  const vhosts = hosts.map(hostFieldsOf);
  const defaultTypes = new Map(vhosts.map(({ name, defaultQueueType }) => [name, defaultQueueType]));

  const exchanges = file.exchanges.map(({ vhost = fallback, name, type, durable, internal, ...rest }) => ({
    ...{ vhost, name, type, durable, internal, autoDelete: rest.auto_delete, arguments: rest.arguments },
  }));
  const queues = file.queues.map(({ vhost = fallback, name, durable, auto_delete: autoDelete, ...rest }) => {
    const byDefault = (durable && !autoDelete && defaultTypes.get(vhost)) || "classic";
    const given = rest.arguments[TYPE] ?? "undefined";
    // RabbitMQ has written this word for a queue that was declared with no type.
    const type = given === "undefined" ? (rest.type ?? byDefault) : given;
    return { vhost, name, durable, autoDelete, arguments: { ...rest.arguments, [TYPE]: type } };
  });
  const bindings = file.bindings.map(({ vhost = fallback, source, destination, ...rest }) => ({
    ...{ vhost, source, destination, destinationType: rest.destination_type },
    ...{ routingKey: rest.routing_key, arguments: rest.arguments },
  }));

  const policies = file.policies.map((policy) => ({ ...policy, vhost: policy.vhost ?? fallback }));
  const matchCounts = new Map<Policy | undefined, number>();
  function withPolicies<Entry extends Omit<Subject, "type">>(
    all: Entry[],
    typeOf: (entry: Entry) => string,
  ): Entry[] {
    const subjects = all.map((entry) => ({ ...entry, type: typeOf(entry) }));
    return matchPolicies(policies, subjects).map((policy, at) => {
      matchCounts.set(policy, (matchCounts.get(policy) ?? 0) + 1);
      return { ...(all[at] as Entry), policy: argumentsOf(policy, subjects[at] as Subject) };
    });
  }
  const definitions = {
    vhosts,
    exchanges: withPolicies(exchanges, () => "exchange"),
    queues: withPolicies(queues, (queue) => String(queue.arguments[TYPE])),
    bindings,
  };

  const notes = policies.map((policy) => policyNotes(policy, matchCounts.get(policy) ?? 0));
  const ofOperators = file.parameters
    .filter(({ component }) => component === "operator_policy")
    .map(
      ({ name }) => `The operator policy ${JSON.stringify(name)} is left out, so no queue gets its limits.`,
    );
  return {
    definitions,
    leftOut: [...notes.flatMap(({ leftOut }) => leftOut), ...restOf(file, hosts, fallback)],
    warnings: [...notes.flatMap(({ warnings }) => warnings), ...ofOperators],
  };
}
