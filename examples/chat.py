"""Chats with a language model: python examples/chat.py HuggingFaceTB/SmolLM2-135M-Instruct"""

import sys

import torch
from transformers import AutoTokenizer, TextStreamer

import tcc
import tcc.transformers

name = sys.argv[1]
tokenizer = AutoTokenizer.from_pretrained(name)
generator = tcc.Generator(tcc.transformers.compile(name, weight_type="int8"))
messages: list[dict[str, str]] = []
seen: list[int] = []

for line in sys.stdin:
    messages.append({"role": "user", "content": line.strip()})
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    # The cache holds the earlier turns, unless the template has written them anew.
    known = len(seen) if ids[: len(seen)] == seen else 0
    streamer, answer = TextStreamer(tokenizer, skip_special_tokens=True), []
    for token in generator.stream(ids[known:], 200, stop=tokenizer.eos_token_id, resume=known > 0):
        streamer.put(torch.tensor([token]))
        answer.append(token)
    streamer.end()
    messages.append(
        {"role": "assistant", "content": tokenizer.decode(answer, skip_special_tokens=True)}
    )
    seen = ids + answer
