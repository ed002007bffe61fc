import { expect, test } from "vitest";
import { Fifo } from "./fifo";

test("it keeps its order through running empty and through growing long", () => {
  const fifo = new Fifo();
  const model = [];
  let next = 0;
  for (const [pushes, shifts] of [
    [3, 3],
    [2, 1],
    [3000, 2000],
    [10, 1020],
    [4, 2],
  ]) {
    for (let step = 0; step < pushes; step++, next++) for (const each of [fifo, model]) each.push(next);
    expect(fifo.pop()).toBe(model.pop());
    expect(Array.from({ length: shifts }, () => fifo.shift())).toEqual(
      Array.from({ length: shifts }, () => model.shift()),
    );
    expect(Array.from({ length: fifo.length + 1 }, (_, at) => fifo.at(at))).toEqual([...model, undefined]);
  }
});
