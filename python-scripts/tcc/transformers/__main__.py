"""python -m tcc.transformers NAME "a prompt": compiles a model once, and prints its answer."""

import argparse
import sys
from pathlib import Path
from typing import Any

import torch
import transformers

import tcc
from tcc._cache import load_or_make


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tcc.transformers", description=__doc__)
    parser.add_argument("name", help="a model on Hugging Face's hub, or a folder")
    parser.add_argument("prompt")
    parser.add_argument(
        "--weight-type", choices=["f32", "f16", "bf16", "int8", "int4"], default="int8"
    )
    parser.add_argument("--max-length", type=int, help="the tokens that the cache holds")
    parser.add_argument("--max-new-tokens", type=int, default=256)
    parser.add_argument("--temperature", type=float, default=0)
    parser.add_argument("--top-k", type=int)
    parser.add_argument("--top-p", type=float)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--raw", action="store_true", help="do not apply the chat template")
    return parser.parse_args()


def _open_generator(given: argparse.Namespace) -> tcc.Generator:
    folder = Path(transformers.utils.cached_file(given.name, "config.json")).absolute().parent
    # A folder of the hub's cache is named after the revision, and its weights may be yet to come.
    files = Path(given.name).iterdir() if Path(given.name).is_dir() else ()
    stamps = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)
    weight_type = None if given.weight_type == "f32" else given.weight_type
    options = {"max_length": given.max_length, "weight_type": weight_type}

    def make(path: Path | None) -> tcc.Model:
        if sys.stderr.isatty():
            print(f"compiling {given.name}", file=sys.stderr)
        return tcc.transformers.compile(given.name, path, threads=given.threads, **options)

    key = str(folder), stamps, options, transformers.__version__
    return tcc.Generator(load_or_make(key, make, given.threads))


def _generation_config(name: str, config: Any) -> Any:
    try:
        return transformers.GenerationConfig.from_pretrained(name)
    except OSError:
        return transformers.GenerationConfig.from_model_config(config)


def _answer(given: argparse.Namespace) -> None:
    config = transformers.AutoConfig.from_pretrained(given.name)
    if type(config) in transformers.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING:
        raise tcc.InputError(f"{given.name} takes speech, not a prompt; use tcc.Generator")
    settings = _generation_config(given.name, config)
    tokenizer = transformers.AutoTokenizer.from_pretrained(given.name)
    if tokenizer.chat_template and not given.raw:
        messages = [{"role": "user", "content": given.prompt}]
        ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    else:
        ids = tokenizer(given.prompt)["input_ids"]
    source = None
    if config.is_encoder_decoder:
        source, ids = ids, [settings.decoder_start_token_id]

    tokens = _open_generator(given).stream(
        ids,
        given.max_new_tokens,
        temperature=given.temperature,
        top_k=given.top_k,
        top_p=given.top_p,
        seed=given.seed,
        stop=settings.eos_token_id,
        encoder_input=source,
    )
    streamer = transformers.TextStreamer(tokenizer, skip_special_tokens=True)
    try:
        for token in tokens:
            streamer.put(torch.tensor([token]))
    finally:
        streamer.end()


def main() -> None:
    given = _parse_arguments()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    try:
        _answer(given)
    except (tcc.Error, OSError, ValueError) as error:
        sys.exit(f"tcc: error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
