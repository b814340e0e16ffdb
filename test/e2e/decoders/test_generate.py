"""The loop and the sampling, through Python and the command."""

import collections
import json

import pytest
import torch

import tcc
import tcc.transformers
from decoders import VOCABULARY, check_greedy, prompt_of, scores_of, small_decoder
from harness import tcc as command
from harness import tcc_error

CAPACITY = 400


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    return small_decoder(max_position_embeddings=CAPACITY)


@pytest.fixture(scope="module")
def library(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("decoder") / "decoder.so"
    tcc.transformers.compile(model, path, max_length=CAPACITY).close()
    return path


@pytest.fixture
def generator(library):
    with tcc.Generator(library) as opened:
        yield opened


@pytest.mark.parametrize("length", [1, 2, 63, 257, 380])
def test_a_prompt_of_any_length(model, generator, length):
    prompt = prompt_of(length)
    check_greedy(model, prompt, generator.generate(prompt, 20))


def test_scores_do_not_depend_on_the_threads(library):
    ids, scores = prompt_of(300), []
    for threads in (1, 2, 5):
        session = tcc.load(library, threads).session()
        steps = [session([ids[:290]], list(range(290)))]
        scores.append(
            [x.tobytes() for x in steps + [session([[ids[i]]], [i]) for i in range(290, 300)]]
        )
    assert scores[0] == scores[1] == scores[2]


def test_each_call_starts_afresh_unless_it_resumes(model, generator):
    first, second = prompt_of(9), prompt_of(5)
    answer = generator.generate(first, 7)
    assert generator.generate(first, 7) == answer
    branch = generator.clone()
    check_greedy(model, first + answer + second, generator.generate(second, 9, resume=True))
    assert (generator.length, branch.length) == (30, 16)
    check_greedy(model, first + answer, branch.generate([], 9, resume=True))


def test_a_stop_token_is_the_last(generator):
    tokens = generator.generate([5], 30)
    assert generator.generate([5], 30, stop=tokens[9]) == tokens[: tokens.index(tokens[9]) + 1]


def test_a_stream_ends_with_the_next_call(generator):
    stream = generator.stream([5])
    assert [next(stream), next(stream)] == generator.generate([5], 2)
    with pytest.raises(tcc.InputError, match="later call"):
        next(stream)


@pytest.mark.parametrize(("top_k", "top_p"), [(None, None), (3, None), (None, 0.6), (8, 0.7)])
def test_draws_follow_the_probabilities(model, generator, top_k, top_p):
    draws, temperature = 3000, 0.7
    shares, tokens = (scores_of(model, [5])[0] / temperature).softmax(0).topk(top_k or VOCABULARY)
    shares /= shares.sum()
    shares[shares.cumsum(0) - shares >= (top_p or 2)] = 0
    shares /= shares.sum()
    options = {"temperature": temperature, "top_k": top_k, "top_p": top_p}
    counts = collections.Counter(
        generator.generate([5], 1, seed=s, **options)[0] for s in range(draws)
    )
    seen = torch.tensor([counts[token] for token in tokens.tolist()])
    spread = (draws * shares * (1 - shares)).sqrt()
    assert seen.sum() == draws and not seen[shares == 0].any()
    assert ((seen - draws * shares).abs() <= 5 * spread + 2).all()


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ([VOCABULARY], {}, "token 211 is outside the vocabulary"),
        ([-1], {}, "token -1 is outside the vocabulary"),
        ([1.5], {}, "integers"),
        ([[1], [2]], {}, "one row"),
        ([1] * (CAPACITY + 1), {}, "the cache is full"),
        ([1], {"stop": [VOCABULARY]}, "stop token"),
        ([1], {"temperature": -1}, "temperature"),
        ([1], {"temperature": float("nan")}, "temperature"),
        ([1], {"top_k": -1}, "top-k"),
        ([1], {"top_p": 0}, "top-p"),
        ([1], {"top_p": 1.5}, "top-p"),
        ([1], {"max_new_tokens": -1}, "negative"),
        ([1], {"encoder_input": [1]}, "encoder"),
    ],
)
def test_a_refused_call_changes_nothing(generator, prompt, options, message):
    expected = generator.generate([5, 6], 8)
    generator.generate([5, 6], 3)
    for resume in (False, True):
        with pytest.raises(tcc.InputError, match=message):
            generator.generate(prompt, resume=resume, **options)
    assert generator.generate([], 5, resume=True) == expected[3:]


def test_a_first_prompt_cannot_be_empty(generator):
    with pytest.raises(tcc.InputError, match="the prompt is empty"):
        generator.generate([])


def test_a_cache_that_fills_up_keeps_the_tokens_so_far(model, generator):
    prompt, tokens = prompt_of(CAPACITY - 3), []
    with pytest.raises(tcc.InputError, match="the cache is full: it holds 400 tokens"):
        tokens.extend(generator.stream(prompt, 10))
    assert len(tokens) == 4
    check_greedy(model, prompt, tokens)


def test_a_step_beyond_the_cache_leaves_the_state(library):
    session = tcc.load(library).session()
    session([[5, 6]], [0, 1])
    expected = session.clone()([[7]], [2])
    for ids, positions in [([[7, 8]], [CAPACITY - 1, CAPACITY]), ([[7, VOCABULARY]], [0, 1])]:
        with pytest.raises(tcc.InputError):
            session(ids, positions)
    assert (session([[7]], [2]) == expected).all()


def test_the_command(generator, library):
    printed = command("generate", library, "--tokens", "5,6", "--max-new-tokens", 9).stdout
    assert printed == ",".join(map(str, generator.generate([5, 6], 9))) + "\n"
    flags = [
        "--temperature",
        "1.5",
        "--top-k",
        "40",
        "--top-p",
        "0.9",
        "--seed",
        "3",
        "--stop",
        "1,2",
        "--json",
    ]
    report = json.loads(command("generate", library, "--tokens", "5", *flags).stdout)
    options = {"temperature": 1.5, "top_k": 40, "top_p": 0.9, "seed": 3, "stop": [1, 2]}
    assert report["tokens"] == generator.generate([5], **options)
    assert "vocabulary" in tcc_error("generate", library, "--tokens", "5,999")
    assert "whole numbers" in tcc_error("generate", library, "--tokens", "5,x", status=2)
    assert "top-p" in tcc_error("generate", library, "--tokens", "5", "--top-p", "2", status=2)


def test_a_library_that_is_no_decoder(model):
    with pytest.raises(tcc.Error, match="no decoder: its first input"):
        tcc.Generator(tcc.compile(torch.nn.Linear(3, 3), torch.ones(1, 3)))
    with pytest.warns(UserWarning, match="--keep-state"):
        forgetful = tcc.compile(tcc.transformers.export(model, 16)["run"])
    with pytest.raises(tcc.Error, match="no decoder: it keeps no state"):
        tcc.Generator(forgetful)
