import type { ReactNode } from "react";
import { mosquittoCommand } from "../format/commands";
import { ClientCommand } from "../ui/client-command";

export function MqttCommand({ tool, words }: { tool: "pub" | "sub"; words: readonly string[] }): ReactNode {
  return <ClientCommand of={(node) => mosquittoCommand(tool, node, words)} />;
}
