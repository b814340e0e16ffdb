// Usage: node run_calls.mjs MODULE CALLS RESULTS. Makes the calls of a file on one model. The files
// are those of helpers/foreign.py.
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const TYPES = {
  bool: Uint8Array, u8: Uint8Array, i8: Int8Array, i16: Int16Array, i32: Int32Array,
  i64: BigInt64Array, f16: Uint16Array, bf16: Uint16Array, f32: Float32Array, f64: Float64Array,
};
const [module, calls, results] = process.argv.slice(2);
const model = await (await import(pathToFileURL(module))).load();

const content = readFileSync(calls);
let position = 0;
const take = (bytes) => new Uint8Array(content.subarray(position, (position += bytes))).buffer;
const number = () => Number(new BigInt64Array(take(8))[0]);

const parts = [];
for (let count = number(); count > 0; --count) {
  const inputs = model.inputs.map((port) => {
    const shape = Array.from({ length: number() }, number);
    return { shape, data: new TYPES[port.dtype](take(number())) };
  });
  model.run(...inputs).forEach((output, i) => {
    const { data = output, shape = model.outputs[i].shape } = output;
    parts.push(BigInt64Array.from([shape.length, ...shape, data.byteLength], BigInt), data);
  });
}
writeFileSync(results, Buffer.concat(parts.map((part) => new Uint8Array(part.buffer))));
