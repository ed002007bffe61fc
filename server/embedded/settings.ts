/** Reads `startBroker`'s options as flags. Variables are left out: in a test they are meant for another broker. */
import { cannotStart, type LoadedSettings, loadSettings } from "../config/load";
import { SECRET_NAMES, SETTINGS, variableOf } from "../config/settings";
import type { BrokerOptions } from ".";

const DEFAULTS = { httpPort: "0", kafkaPort: "0", mqttPort: "0", amqpPort: "0", logLevel: "silent" };

export function settingsOf(options: Omit<BrokerOptions, "demo">): Promise<LoadedSettings> {
  const flags: Record<string, string> = { ...DEFAULTS, ...(options.etcd && { peerPort: "0" }) };
  const secrets: Record<string, string> = {};
  for (const [name, value] of Object.entries(options)) {
    const isSecret = SECRET_NAMES.some((secret) => secret === name);
    if (!isSecret && name !== "config" && !Object.hasOwn(SETTINGS, name))
      cannotStart(`Unknown option ${JSON.stringify(name)}`);
    if (value === undefined) continue;
    const items: unknown[] = [value].flat();
    if (items.some((item) => typeof item === "object"))
      cannotStart(`The option ${name} must be text, a number, a boolean or a list`);
    if (isSecret) secrets[variableOf(name)] = items.join(",");
    else flags[name] = items.join(",");
  }
  // A file to apply may name these variables.
  Object.assign(process.env, secrets);
  return loadSettings(flags, secrets);
}
