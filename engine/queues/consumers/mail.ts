import type { PeerCalls } from "../../cluster/peers";

const MAX_CALL_BYTES = 4 * 1024 * 1024;

export interface Sender<Letter> {
  /** Asked once for each `post`, as the call is made. */
  takeLetter(): { letter: Letter; sizeBytes: number } | undefined;
  /** The letter may or may not have arrived. */
  onUndelivered(): void;
}

/** One-way letters between nodes. Those of one turn share a call, and all arrive in order. */
export class Mail<Letter> {
  private readonly waiting = new Map<number, Set<Sender<Letter>>>();

  constructor(
    private readonly peers: PeerCalls,
    private readonly method: string,
    receive: (letter: Letter) => void,
  ) {
    peers.serve(method, (letters: Letter[]) => {
      for (const letter of letters) receive(letter);
    });
  }

  post(nodeId: number, sender: Sender<Letter>): void {
    if (this.waiting.get(nodeId)?.add(sender)) return;
    this.waiting.set(nodeId, new Set([sender]));
    setImmediate(() => this.flush(nodeId));
  }

  /** A call that is made after this arrives after the letters. */
  flush(nodeId: number): void {
    const senders = this.waiting.get(nodeId) ?? [];
    this.waiting.delete(nodeId);
    let sack = new Map<Sender<Letter>, Letter>();
    let sackBytes = 0;
    for (const sender of senders) {
      const taken = sender.takeLetter();
      if (taken) sack.set(sender, taken.letter);
      sackBytes += taken?.sizeBytes ?? 0;
      if (sackBytes < MAX_CALL_BYTES) continue;
      this.send(nodeId, sack);
      [sack, sackBytes] = [new Map(), 0];
    }
    if (sack.size > 0) this.send(nodeId, sack);
  }

  private send(nodeId: number, sack: Map<Sender<Letter>, Letter>): void {
    this.peers.call(nodeId, this.method, [...sack.values()]).catch(() => {
      for (const sender of sack.keys()) sender.onUndelivered();
    });
  }
}
