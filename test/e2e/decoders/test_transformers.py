"""tcc.transformers gives the tokens that PyTorch gives."""

import os
import subprocess
import sys

import pytest
import torch
import transformers

import tcc
import tcc.transformers
from decoders import FAMILIES, VOCABULARY, check_greedy, prompt_of, small_decoder
from harness import ROOT
from zoo.speech import speak

SAMPLE = ["llama", "gemma2", "gpt2"]
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.parametrize(
    "family", [f if f in SAMPLE else pytest.param(f, marks=pytest.mark.slow) for f in FAMILIES]
)
def test_family(family):
    model, prompt = small_decoder(family), prompt_of(37)
    generator = tcc.Generator(tcc.transformers.compile(model, max_length=160))
    assert generator.capacity == 160
    tokens = generator.generate(prompt, 100)
    assert len(tokens) == 100
    check_greedy(model, prompt, tokens)


def test_a_text_encoder_takes_any_length():
    config = transformers.T5Config(
        vocab_size=VOCABULARY, d_model=64, d_kv=16, d_ff=96, num_layers=2, num_heads=4
    )
    model = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    library = tcc.transformers.compile(model, max_length=64)
    assert library.entries == ("encode", "decode")
    generator = tcc.Generator(library)
    for source in map(prompt_of, (41, 1, 13)):
        check_greedy(model, [0, 5], generator.generate([0, 5], 40, encoder_input=source), [source])
    with pytest.raises(tcc.InputError, match="the model has an encoder"):
        generator.generate([0])
    with pytest.raises(tcc.InputError, match="index"):
        generator.generate([0], encoder_input=[VOCABULARY])


def test_a_model_without_a_head_is_refused():
    with pytest.raises(tcc.CompileError, match="LlamaModel does not generate"):
        tcc.transformers.compile(small_decoder().model)


@pytest.mark.slow
@pytest.mark.parametrize("name", [CHAT_MODEL, "distilbert/distilgpt2"])
def test_published_decoder(name):
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    prompt = transformers.AutoTokenizer.from_pretrained(name)("The history of Rome began")[
        "input_ids"
    ]
    check_greedy(model, prompt, tcc.Generator(tcc.transformers.compile(name)).generate(prompt, 100))


@pytest.mark.slow
def test_published_translator():
    name, text = "google-t5/t5-small", "translate English to German: The house is wonderful. " * 9
    source = transformers.AutoTokenizer.from_pretrained(name)(text)["input_ids"]
    tokens = tcc.Generator(tcc.transformers.compile(name)).generate([0], 100, encoder_input=source)
    check_greedy(transformers.AutoModelForSeq2SeqLM.from_pretrained(name), [0], tokens, [source])


@pytest.mark.slow
def test_published_transcriber():
    name = "openai/whisper-tiny"
    processor = transformers.AutoProcessor.from_pretrained(name)
    sound = speak("The weather is fine today, so we will walk to the station. " * 6)
    features = processor(sound, sampling_rate=16000, return_tensors="np").input_features
    prompt = processor.tokenizer.convert_tokens_to_ids(
        ["<|startoftranscript|>", "<|en|>", "<|transcribe|>"]
    )
    tokens = tcc.Generator(tcc.transformers.compile(name)).generate(
        prompt, 100, encoder_input=features
    )
    check_greedy(
        transformers.AutoModelForSpeechSeq2Seq.from_pretrained(name), prompt, tokens, features
    )
    assert "walk to the station" in processor.decode(tokens)


def test_the_command_compiles_once(tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(CHAT_MODEL)
    model = small_decoder(vocab_size=len(tokenizer), num_hidden_layers=1)
    for part in (tokenizer, model):
        part.save_pretrained(tmp_path / "model")
    environment = {
        "TCC_CACHE_DIR": str(tmp_path / "cache"),
        "PYTHONPATH": str(ROOT / "python-scripts"),
    }
    command = [
        sys.executable,
        "-m",
        "tcc.transformers",
        tmp_path / "model",
        "Hello",
        "--weight-type=f32",
        "--max-new-tokens=8",
    ]

    def answer():
        printed = subprocess.check_output(command, env=os.environ | environment, text=True)
        (library,) = (tmp_path / "cache").glob("*.so")
        return printed, library.stat().st_mtime_ns

    first = answer()
    assert answer() == first
    chat = tokenizer.apply_chat_template(
        [{"role": "user", "content": "Hello"}], add_generation_prompt=True, return_tensors="pt"
    )
    expected = model.generate(**chat, max_new_tokens=8, do_sample=False)[0, -8:]
    assert first[0] == tokenizer.decode(expected, skip_special_tokens=True) + "\n"
