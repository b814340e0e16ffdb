"""Small decoders with random weights, and what PyTorch generates with them."""

import torch
import transformers

VOCABULARY = 211

_SMALL = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 256,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
    # With the usual small weights, a model repeats one token, whatever its cache holds.
    "initializer_range": 0.2,
}
_GROUPED = {"num_key_value_heads": 2}
_WIDE_HEADS = _GROUPED | {"head_dim": 32}
_WINDOW = {"sliding_window": 24}
_MIXED_LAYERS = _WINDOW | {"layer_types": ["sliding_attention", "full_attention"]}

FAMILIES = {
    "llama": _GROUPED | {"tie_word_embeddings": True},
    "mistral": _GROUPED | _WINDOW,
    "qwen2": _GROUPED,
    "qwen3": _WIDE_HEADS,
    "gemma": {"num_key_value_heads": 1, "head_dim": 16},
    "gemma2": _WIDE_HEADS | _MIXED_LAYERS,
    "gemma3_text": _WIDE_HEADS | _MIXED_LAYERS,
    "phi": {},
    "phi3": _GROUPED | _WINDOW,
    "gpt2": {},
    "gpt_neox": {},
    "olmo2": _GROUPED,
    "granite": _GROUPED,
    "starcoder2": _GROUPED | _WINDOW,
    "cohere": _GROUPED,
    "stablelm": _GROUPED,
    "gptj": {"rotary_dim": 8},
    "falcon": {},
    "gpt_bigcode": {},
    "bloom": {},
}


def small_decoder(family="llama", **changes):
    config = transformers.AutoConfig.for_model(family, **_SMALL | FAMILIES[family] | changes)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def prompt_of(length):
    return torch.randint(3, VOCABULARY, (length,)).tolist()


@torch.no_grad()
def scores_of(model, ids, encoder_input=None):
    """For every position, and with no cache."""
    ids = torch.tensor([ids])
    if encoder_input is None:
        return model(ids, use_cache=False).logits[0]
    return model(torch.as_tensor(encoder_input), decoder_input_ids=ids, use_cache=False).logits[0]


def check_greedy(model, prompt, tokens, encoder_input=None):
    """Each token is the one that PyTorch chooses after those before it."""
    scores = scores_of(model, prompt + tokens[:-1], encoder_input)[len(prompt) - 1 :]
    assert tokens == scores.argmax(-1).tolist()


def divergence(expected, actual):
    """The mean of Kullback and Leibler's, from scores."""
    expected, actual = (torch.as_tensor(x).log_softmax(-1) for x in (expected, actual))
    return (expected.exp() * (expected - actual)).sum(-1).mean().item()
