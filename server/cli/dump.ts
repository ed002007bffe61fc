import type { Client } from "../client";
import { yamlOf } from "../setup/write";
import { printJson, write } from "./output";

export async function dump(client: Client, { json }: { json?: boolean }): Promise<void> {
  const setup = await client.setup.dump.query();
  await (json ? printJson(setup) : write(yamlOf(setup)));
}
