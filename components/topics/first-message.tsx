import { Activity, Layers } from "lucide-react";
import Link from "next/link";
import { type ReactNode, useState } from "react";
import { useLive } from "../data/live";
import { topicApiPath } from "../data/paths";
import {
  amqpPublishCommand,
  type Listeners,
  mosquittoCommand,
  produceCommand,
  publishCommand,
} from "../format/commands";
import { Segmented } from "../ui/choice";
import { CommandLine } from "../ui/copy";
import { EmptyState } from "../ui/states";

const SAMPLE_TOPIC = "greetings";

const mqttHello = (listeners: Listeners, topic: string): string =>
  mosquittoCommand("pub", listeners, ["-q", "1", "-t", topic, "-m", "hello"]);

/** By protocol. One that cannot do the job has none. */
function CommandChoice({ commands }: { commands: Readonly<Record<string, string | undefined>> }): ReactNode {
  const offered = Object.keys(commands).filter((protocol) => commands[protocol]);
  const [chosen, choose] = useState("");
  const protocol = offered.includes(chosen) ? chosen : (offered[0] as string);
  return (
    <>
      {offered.length > 1 && (
        <Segmented
          label="Tool"
          value={protocol}
          options={offered.map((each) => [each, each])}
          onChange={choose}
        />
      )}
      <CommandLine command={commands[protocol] as string} />
    </>
  );
}

/** Kafka's and MQTT's clients create the topic as they send, and AMQP's as they declare a queue. */
function SampleCommand(): ReactNode {
  const { overview } = useLive();
  if (!overview) return null;
  return (
    <CommandChoice
      commands={{
        Kafka: produceCommand(overview, SAMPLE_TOPIC),
        MQTT: mqttHello(overview, SAMPLE_TOPIC),
        AMQP: amqpPublishCommand(overview, { name: "jobs", declares: true }),
      }}
    />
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
  const { overview } = useLive();
  if (!overview) return null;
  const commands = {
    Kafka: /^[\w.-]{1,249}$/.test(topic) ? produceCommand(overview, topic, partition) : undefined,
    // The address that reached this page is known to work from where the user sits.
    HTTP: publishCommand(location.origin + topicApiPath(topic, "messages"), partition),
    MQTT: partition === undefined && !/^\$|[+#]/.test(topic) ? mqttHello(overview, topic) : undefined,
  };
  return <CommandChoice commands={commands} />;
}
