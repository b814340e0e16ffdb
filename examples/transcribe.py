"""Transcribes up to 30 s of English: python examples/transcribe.py openai/whisper-tiny a.wav"""

import sys

from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers import AutoProcessor

import tcc
import tcc.transformers

name, path = sys.argv[1:]
rate, samples = wavfile.read(path)
mono = samples.reshape(len(samples), -1).mean(1)
sound = resample_poly(mono / (abs(mono).max() or 1), 16000, rate)

processor = AutoProcessor.from_pretrained(name)
features = processor(sound, sampling_rate=16000, return_tensors="np").input_features
task = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
prompt = processor.tokenizer.convert_tokens_to_ids(task)

generator = tcc.Generator(tcc.transformers.compile(name, weight_type="int8"))
tokens = generator.generate(
    prompt, 400, stop=processor.tokenizer.eos_token_id, encoder_input=features
)
print(processor.decode(tokens, skip_special_tokens=True).strip())
