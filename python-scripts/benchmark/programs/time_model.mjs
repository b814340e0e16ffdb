// Usage: node time_model.mjs MODULE SECONDS. Does for WebAssembly what time_model.c does.
import { pathToFileURL } from "node:url";

const WARM_UP_CALLS = 3;
const { load } = await import(pathToFileURL(process.argv[2]));
const model = await load();
const length = model.inputs[0].shape.reduce((a, b) => a * b);
const input = Float32Array.from({ length }, (_, i) => (i % 7) - 3);

const times = [], end = performance.now() + 1000 * process.argv[3];
while (times.length <= WARM_UP_CALLS || performance.now() < end) {
  const start = performance.now();
  model.run(input);
  times.push((performance.now() - start) / 1000);
}
const sorted = times.slice(WARM_UP_CALLS).sort((a, b) => a - b);
console.log(sorted[sorted.length >> 1]);
