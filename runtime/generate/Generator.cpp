#include "runtime/generate/Generator.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>

namespace tcc {
namespace {

[[noreturn]] void refuseFullCache(int64_t capacity, const std::string &excess) {
  throw Error("the cache is full: it holds " + countedNoun(capacity, "token") + ", but " + excess +
              "; start a new conversation, or compile the model with a longer cache");
}

} // namespace

Generator Generator::open(const std::string &path, const tcc_instance_options *options) {
  Model model = Model::open(path, options);
  return inFile(path, [&] { return Generator(model); });
}

Generator Generator::clone(const tcc_instance_options *options) const {
  Generator copy = *this;
  copy.decoder = decoder.clone(options);
  return copy;
}

void Generator::reset() {
  decoder.model.reset();
  read = 0;
  unread.clear();
  hasEncoded = false;
  request = {};
}

void Generator::encode(const Tensor &input) {
  if (!decoder.encoder)
    throw Error("the model has no encoder, so it takes only tokens");
  decoder.encoder->shapesFor({input});
  reset();
  decoder.encoder->run({input});
  hasEncoded = true;
}

void Generator::check(const Request &wanted, int64_t lengthSoFar) const {
  wanted.sampling.check();
  if (wanted.maxNewTokens < 0)
    throw Error("the number of new tokens must not be negative");
  int64_t total = lengthSoFar + std::ssize(wanted.prompt), capacity = decoder.capacity();
  if (total == 0)
    throw Error("the prompt is empty; give at least one token, such as the one that starts a text");
  for (auto [tokens, kind] :
       {std::pair(&wanted.prompt, "the prompt's token "), {&wanted.stop, "the stop token "}})
    for (int64_t token : *tokens)
      if (token < 0 || token >= decoder.vocabulary())
        throw Failure(TCC_ERROR_INVALID_VALUE,
                      kind + std::to_string(token) +
                          " is outside the vocabulary, which runs from 0 to " +
                          std::to_string(decoder.vocabulary() - 1));
  if (capacity > 0 && total > capacity)
    refuseFullCache(capacity, "with the prompt there would be " + std::to_string(total));
}

void Generator::start(Request next) {
  check(next, length());
  if (decoder.encoder && !hasEncoded)
    throw Error("the model has an encoder, whose input must come first");
  request = std::move(next);
  sampler = Sampler(request.sampling);
  unread.insert(unread.end(), request.prompt.begin(), request.prompt.end());
  catchUp();
}

void Generator::catchUp() {
  if (decoder.capacity() > 0 && length() > decoder.capacity())
    refuseFullCache(decoder.capacity(), "the text has not ended");
  while (!unread.empty()) {
    int64_t count = decoder.readSome(unread, read);
    unread.erase(unread.begin(), unread.begin() + count);
    read += count;
  }
}

std::optional<int64_t> Generator::next() {
  if (request.maxNewTokens == 0)
    return std::nullopt;
  catchUp();
  int64_t token = sampler.choose(decoder.scores());
  unread.push_back(token);
  request.maxNewTokens = std::ranges::count(request.stop, token) ? 0 : request.maxNewTokens - 1;
  return token;
}

} // namespace tcc
