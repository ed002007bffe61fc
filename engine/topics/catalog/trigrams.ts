const BITS = 4_096;

function bitOf(text: string, at: number): number {
  const trigram = (text.charCodeAt(at) << 16) ^ (text.charCodeAt(at + 1) << 8) ^ text.charCodeAt(at + 2);
  return Math.imul(trigram, 0x9e3779b1) >>> 20;
}

/** The three-letter runs of some names, as a Bloom filter: it rules most searches out without reading them. */
export class Trigrams {
  private readonly words = new Int32Array(BITS / 32);

  add(text: string): void {
    for (let at = 0; at + 3 <= text.length; at++) {
      const bit = bitOf(text, at);
      this.words[bit >> 5] = (this.words[bit >> 5] as number) | (1 << bit);
    }
  }

  mayHold(text: string): boolean {
    for (let at = 0; at + 3 <= text.length; at++) {
      const bit = bitOf(text, at);
      if (((this.words[bit >> 5] as number) & (1 << bit)) === 0) return false;
    }
    return true;
  }
}
