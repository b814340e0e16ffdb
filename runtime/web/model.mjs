// Written by tcc. It loads a compiled model, in a browser or in Node:
//
//   const model = await load();
//   const [scores] = model.run(pixels);

const ALIGNMENT = 64;
// A tcc_result in 64-bit words: the address, the bytes, the rank, and the shape.
const RESULT = { bytes: 19 * 8, shape: 3 };

export async function load({ wasm, weights, seed = 0, maxIterations = 0 } = {}) {
  const module = await compile(wasm ?? new URL("./model.wasm", import.meta.url));
  const [section] = WebAssembly.Module.customSections(module, "tcc.interface");
  const facts = section && JSON.parse(new TextDecoder().decode(section));
  if (facts?.version !== 1) {
    throw new Error("the .wasm file is no model of this version of tcc; use the one that was " +
      "written with this script");
  }
  const memory = new Memory((await WebAssembly.instantiate(module)).exports);
  if (facts.weights) {
    const beside = new URL(encodeURIComponent(facts.weights.file), import.meta.url);
    await loadWeights(memory, weights ?? beside, facts.weights.bytes);
  }
  return new Model(memory, facts, [BigInt(seed), BigInt(maxIterations)]);
}

/** Gives a Response, whatever the source. */
async function open(source) {
  if (typeof source === "string" || source instanceof URL) {
    if (globalThis.process?.versions?.node && !/^(https?|data|blob):/.test(source)) {
      const { createReadStream } = await import(/* webpackIgnore: true */ "node:fs");
      const { Readable } = await import(/* webpackIgnore: true */ "node:stream");
      const path = /^file:/.test(source) ? new URL(source) : source;
      return new Response(Readable.toWeb(createReadStream(path, { highWaterMark: 1 << 22 })));
    }
    const address = source;
    source = await fetch(address).catch((cause) => {
      throw new Error(`cannot fetch ${address}; a page must come from a web server`, { cause });
    });
  }
  if (!(source instanceof Response)) return new Response(source);
  if (!source.ok) throw new Error(`cannot fetch ${source.url}: HTTP status ${source.status}`);
  return source;
}

async function compile(source) {
  if (source instanceof WebAssembly.Module) return source;
  // Not compileStreaming, which needs the server to know the file's type.
  const bytes = await (await open(source)).arrayBuffer();
  return WebAssembly.compile(bytes).catch((cause) => {
    throw new Error("the .wasm file is damaged, or this engine lacks the SIMD that --cpu chose: " +
      cause.message, { cause });
  });
}

/** Streams them in, so that they are never in memory twice. The core then checks them. */
async function loadWeights(memory, source, expectedBytes) {
  // One byte more shows that a file is too long.
  const room = expectedBytes + 1, address = memory.allocate(room);
  const reader = (await open(source)).body.getReader();
  let filled = 0;
  for (let part; filled < room && (part = (await reader.read()).value); filled += part.length) {
    part = part.subarray(0, room - filled);
    memory.view(Uint8Array, address + filled, part.length).set(part);
  }
  await reader.cancel();
  memory.exports["tcc.setWeightsFile"](address, filled);
}

/** The module's memory. A view lasts only until the memory next grows. */
class Memory {
  constructor(exports) {
    this.exports = exports;
  }

  allocate(bytes) {
    const rounded = (Math.floor(bytes / ALIGNMENT) + 1) * ALIGNMENT;
    const address = rounded < 2 ** 32 && this.exports["tcc.allocate"](ALIGNMENT, rounded) >>> 0;
    if (!address) throw new RangeError(`WebAssembly's memory has no room for ${bytes} more bytes`);
    return address;
  }

  /** Calls `use` with a function that allocates until `use` returns. */
  borrow(use) {
    const addresses = [];
    try {
      return use((bytes) => (addresses[addresses.length] = this.allocate(bytes)));
    } finally {
      addresses.forEach((address) => this.exports["tcc.free"](address));
    }
  }

  view(Type, address, length) {
    return new Type(this.exports.memory.buffer, address, length);
  }

  address(at) {
    return this.view(Uint32Array, at, 1)[0];
  }

  numbers(address, count) {
    return Array.from(this.view(BigInt64Array, address, count), Number);
  }

  text(address) {
    const rest = this.view(Uint8Array, address >>> 0);
    return new TextDecoder().decode(rest.subarray(0, rest.indexOf(0)));
  }
}

const product = (numbers) => numbers.reduce((a, b) => a * b, 1);
const typeOf = (value) => Object.prototype.toString.call(value).slice(8, -1);
const shapeOf = (port) => port.dimensions.map((x) => (x.isFixed ? x.offset : x.formula));
const describe = (port) => ({ name: port.name, dtype: port.dtype, shape: shapeOf(port) });
const format = (shape) => `[${shape.join(", ")}]`;
const subject = (port) => `input ${JSON.stringify(port.name)}`;

function shapeFromLength(port, length) {
  const wanted = shapeOf(port), fixed = wanted.filter(Number.isInteger), unit = product(fixed);
  const openCount = wanted.length - fixed.length;
  if (openCount > 1) {
    throw new TypeError(`${subject(port)} has the shape ${format(wanted)}, so pass { data, shape }`);
  }
  if (openCount ? length % unit !== 0 : length !== unit) {
    throw new RangeError(`${subject(port)} has the shape ${format(wanted)}, so it needs ` +
      `${openCount ? "a multiple of " : ""}${unit} elements, but it has ${length}`);
  }
  return wanted.map((size) => (Number.isInteger(size) ? size : length / unit));
}

function checkInput(port, input) {
  const { data, shape } = input?.data ? input : { data: input };
  // A canvas gives its pixels as a Uint8ClampedArray.
  if (typeOf(data).replace("Clamped", "") !== port.array) {
    throw new TypeError(`${subject(port)} is ${port.dtype}, so its type must be ${port.array}, ` +
      `but it is ${typeOf(data)}`);
  }
  if (port.dtype === "bool" && data.some((value) => value > 1)) {
    throw new RangeError(`${subject(port)} is bool, so its elements must be 0 or 1`);
  }
  if (shape === undefined) return { data, shape: shapeFromLength(port, data.length) };
  const suits = (wanted, d) =>
    Number.isSafeInteger(shape[d]) && (wanted.isFixed ? shape[d] === wanted.offset : shape[d] >= 0);
  if (shape?.length !== port.dimensions.length || !port.dimensions.every(suits)) {
    throw new RangeError(`${subject(port)} must have the shape ${format(shapeOf(port))}, ` +
      `but it has [${shape}]`);
  }
  if (product(shape) !== data.length) {
    throw new RangeError(`${subject(port)} needs ${product(shape)} elements for the shape ` +
      `${format(shape)}, but it has ${data.length}`);
  }
  return { data, shape };
}

function findExtents(entry, inputs) {
  const values = entry.extents.map(() => undefined);
  entry.inputs.forEach((port, i) => port.dimensions.forEach(({ extent, scale, offset }, d) => {
    if (extent < 0) return;
    const name = entry.extents[extent], value = (inputs[i].shape[d] - offset) / scale;
    if (!Number.isInteger(value)) {
      throw new RangeError(`${subject(port)} must have the shape ${format(shapeOf(port))}, ` +
        `but no whole ${name} makes that ${format(inputs[i].shape)}`);
    }
    if ((values[extent] ??= value) !== value) {
      throw new RangeError(`the extent ${name} is ${values[extent]} in an earlier dimension, ` +
        `but ${value} in ${subject(port)}; they must be equal`);
    }
  }));
  return values;
}

class Model {
  #memory; #facts; #options; #handle;

  constructor(memory, facts, options) {
    this.#memory = memory;
    this.#facts = facts;
    this.#options = options;
    this.name = facts.name;
    this.entries = facts.entries.map((entry) => entry.name);
    this.inputs = facts.entries[0].inputs.map(describe);
    this.outputs = facts.entries[0].outputs.map(describe);
    this.#handle = memory.borrow((allocate) => {
      const place = allocate(4);
      this.#check(this.#own("create")(memory.exports["tcc.options"](...options), place));
      return memory.address(place);
    });
  }

  run(...inputs) {
    return this.#run(this.#facts.entries[0], inputs);
  }

  entry(name) {
    const entry = this.#facts.entries.find((x) => x.name === name);
    if (!entry) {
      throw new RangeError(`the model has no entry point ${JSON.stringify(name)}, ` +
        `but only ${this.entries.join(", ")}`);
    }
    return (...inputs) => this.#run(entry, inputs);
  }

  reset() {
    if (this.#facts.hasState) this.#check(this.#own("reset")(this.#instance));
  }

  clone() {
    const source = this.#instance, copy = new Model(this.#memory, this.#facts, this.#options);
    if (this.#facts.hasState) copy.#check(this.#own("copy_state")(copy.#instance, source));
    return copy;
  }

  dispose() {
    this.#own("destroy")(this.#handle);
    this.#handle = 0;
  }

  get #instance() {
    if (!this.#handle) throw new Error("the model has been disposed of");
    return this.#handle;
  }

  #own(name) {
    return this.#memory.exports[`${this.#facts.name}_${name}`];
  }

  #check(status) {
    if (!status) return;
    const message = this.#memory.text(this.#own("last_error")(this.#handle ?? 0));
    throw Object.assign(new Error(message), { status });
  }

  /** The shapes that the model has at those extents, with -1 for what depends on the data. */
  #shapes(entry, extents, allocate) {
    const ports = [...entry.inputs, ...entry.outputs], memory = this.#memory;
    if (!entry.computesShapes) {
      return ports.map((port) => port.dimensions.map((x) => x.offset + x.scale * (extents[0] ?? 0)));
    }
    const places = ports.map((port) => allocate(8 * port.dimensions.length));
    const list = allocate(4 * ports.length), values = allocate(8 * extents.length);
    memory.view(Uint32Array, list, ports.length).set(places);
    memory.view(BigInt64Array, values, extents.length).set(extents.map(BigInt));
    const index = BigInt(this.#facts.entries.indexOf(entry));
    this.#check(memory.exports["tcc.shapes"](this.#instance, values, list,
      list + 4 * entry.inputs.length, index));
    return ports.map((port, i) => memory.numbers(places[i], port.dimensions.length));
  }

  #run(entry, given) {
    if (given.length !== entry.inputs.length) {
      throw new TypeError(`the model takes ${entry.inputs.length} input(s), ` +
        `${format(entry.inputs.map((port) => port.name))}, but got ${given.length}`);
    }
    const inputs = entry.inputs.map((port, i) => checkInput(port, given[i]));
    const extents = findExtents(entry, inputs), memory = this.#memory;
    return memory.borrow((allocate) => {
      const shapes = this.#shapes(entry, extents, allocate);
      const arrays = [...entry.inputs, ...entry.outputs].map((port, i) => {
        const Type = globalThis[port.array], shape = shapes[i], input = inputs[i];
        if (input && format(input.shape) !== format(shape)) {
          throw new RangeError(`with these extents, ${subject(port)} must have the shape ` +
            `${format(shape)}, but it has ${format(input.shape)}`);
        }
        const address = allocate(port.isHeld ? RESULT.bytes : product(shape) * Type.BYTES_PER_ELEMENT);
        if (input) memory.view(Type, address, input.data.length).set(input.data);
        return { Type, shape, address, isHeld: port.isHeld };
      });
      const addresses = arrays.map((array) => array.address);
      this.#check(memory.exports[entry.run](this.#instance, ...extents.map(BigInt), ...addresses));
      return arrays.slice(inputs.length).map(({ Type, shape, address, isHeld }) => {
        if (isHeld) {
          shape = memory.numbers(address + 8 * RESULT.shape, shape.length);
          address = memory.address(address);
        }
        const data = memory.view(Type, address, product(shape)).slice();
        return entry.computesShapes || extents.length ? { data, shape } : data;
      });
    });
  }
}
