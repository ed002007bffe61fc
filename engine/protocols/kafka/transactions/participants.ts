/** What a transaction writes to, by the names under which it is stored: `t<topic id>:<partition>` and `g<group id>`. */

export type Participant = { readonly groupId: string } | { readonly topicId: number; readonly index: number };

export const partitionName = (topicId: number, index: number): string => `t${topicId}:${index}`;
export const groupName = (groupId: string): string => `g${groupId}`;

export function participantOf(name: string): Participant {
  if (name.startsWith("g")) return { groupId: name.slice(1) };
  const [topicId, index] = name.slice(1).split(":").map(Number) as [number, number];
  return { topicId, index };
}
