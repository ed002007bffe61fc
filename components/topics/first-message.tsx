import { Activity, Layers } from "lucide-react";
import Link from "next/link";
import { type ReactNode, useState } from "react";
import { PROTOCOLS, type Protocol } from "@/engine/admin/types";
import { publishLine, SNIPPETS } from "../connect/snippets";
import { type Listeners, mosquittoCommand, produceCommand } from "../format/commands";
import { Segmented } from "../ui/choice";
import { ClientCommand } from "../ui/client-command";
import { EmptyState } from "../ui/states";

type Commands = { readonly [Name in Protocol]?: ((listeners: Listeners) => string) | false };

/** A protocol that cannot do the job has none. */
function CommandChoice({ commands }: { commands: Commands }): ReactNode {
  const offered = (Object.keys(commands) as Protocol[]).filter((protocol) => commands[protocol]);
  const [chosen, choose] = useState<Protocol>();
  const protocol = chosen && offered.includes(chosen) ? chosen : (offered[0] as Protocol);
  return (
    <>
      {offered.length > 1 && (
        <Segmented
          label="Tool"
          value={protocol}
          options={offered.map((each) => [each, SNIPPETS[each].label])}
          onChange={choose}
        />
      )}
      <ClientCommand of={commands[protocol] as (listeners: Listeners) => string} />
    </>
  );
}

function SampleCommand(): ReactNode {
  return (
    <CommandChoice commands={Object.fromEntries(PROTOCOLS.map((each) => [each, SNIPPETS[each].send]))} />
  );
}

export function NoTopics(): ReactNode {
  return (
    <EmptyState icon={Layers} title="No topics yet" description="A client creates one by sending to it:">
      <SampleCommand />
      <Link href="/topics?create=1" className="link">
        Or create one here
      </Link>
    </EmptyState>
  );
}

export function NoTraffic(): ReactNode {
  return (
    <EmptyState icon={Activity} title="No topic has traffic" description="Send a message with any client:">
      <SampleCommand />
    </EmptyState>
  );
}

/** A command that sends one message to a topic that exists. */
export function SendCommand({ topic, partition }: { topic: string; partition?: number }): ReactNode {
  const commands: Commands = {
    kafka: /^[\w.-]{1,249}$/.test(topic) && ((node) => produceCommand(node, topic, partition)),
    http: (node) => publishLine(node, topic, partition),
    mqtt:
      partition === undefined &&
      !/^\$|[+#]/.test(topic) &&
      ((node) => mosquittoCommand("pub", node, ["-q", "1", "-t", topic, "-m", "hello"])),
  };
  return <CommandChoice commands={commands} />;
}
