/** Commands for the user to paste. Whoever created a topic chose its name, so every word is quoted. */

export function shellQuote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function produceCommand(kafkaAddress: string, topic: string, partition?: number): string {
  const target = partition === undefined ? "" : ` -p ${partition}`;
  return `echo hello | kcat -P -b ${shellQuote(kafkaAddress)} -t ${shellQuote(topic)}${target}`;
}

export function publishCommand(url: string, partition?: number): string {
  const body = JSON.stringify({ partition, messages: [{ value: "hello" }] });
  return `curl ${shellQuote(url)} -H 'content-type: application/json' -d ${shellQuote(body)}`;
}
