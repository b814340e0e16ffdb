// Written by tcc: the types of the module of the same name.

/** The elements are dense and row-major. */
export interface Tensor<Data> {
  data: Data;
  shape: number[];
}

/** A bare array will do unless more than one of the input's dimensions is a run-time extent. */
export type Input<Data> = Data | { data: Data; shape: readonly number[] };

export interface Port {
  readonly name: string;
  readonly dtype: string;
  /** A run-time extent is a formula, such as "H". */
  readonly shape: readonly (number | string)[];
}

/** An address, the bytes, or the answer to a fetch. In Node, a string may be a path. */
export type Source = string | URL | ArrayBuffer | ArrayBufferView | Response;

export interface Options {
  /** By default, the .wasm file beside the module. */
  wasm?: Source | WebAssembly.Module;
  /** For a model with separate weights. By default, their file beside the module. */
  weights?: Source;
  /** Decides what the random ops draw. */
  seed?: number | bigint;
  /** A call fails once its loops on data have gone round this often. */
  maxIterations?: number | bigint;
}

export interface Model {
  readonly name: string;
  readonly entries: readonly string[];
  /** Those of `run`, which is the first entry point. */
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  // The compiler declares run and entry here.
  /** Restores the state that the model started with. */
  reset(): void;
  /** A model with a copy of the state, and the same weights. */
  clone(): Model;
  /** Frees the workspace and the state, for the model's clones to use. */
  dispose(): void;
}

export function load(options?: Options): Promise<Model>;
