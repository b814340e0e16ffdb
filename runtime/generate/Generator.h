#pragma once

#include "runtime/generate/Decoder.h"
#include "runtime/generate/Sampler.h"

namespace tcc {

struct Request {
  std::vector<int64_t> prompt;
  int64_t maxNewTokens = 0;
  Sampling sampling;
  std::vector<int64_t> stop;
};

/// A conversation with a decoder, as tcc/generate.h describes it. Failures throw `Error`.
class Generator {
public:
  static Generator open(const std::string &path, const tcc_instance_options *options);
  explicit Generator(const Model &model) : decoder(model) {}

  Generator clone(const tcc_instance_options *options) const;

  int64_t length() const { return read + std::ssize(unread); }
  void reset();
  void encode(const Tensor &input);

  /// Throws unless the request can follow a conversation of that length.
  void check(const Request &request, int64_t lengthSoFar) const;
  void start(Request next);
  /// Nothing at the end.
  std::optional<int64_t> next();

  Decoder decoder;

private:
  void catchUp();

  /// How many tokens the decoder has seen, and those that it has not. The last new token is read
  /// only if the conversation goes on.
  int64_t read = 0;
  std::vector<int64_t> unread;
  bool hasEncoded = false;
  Request request;
  Sampler sampler;
};

} // namespace tcc
