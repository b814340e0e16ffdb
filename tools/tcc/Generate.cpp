#include "runtime/datasets/InputTensors.h"
#include "runtime/generate/Generator.h"
#include "runtime/support/Failure.h"
#include "runtime/support/JsonWriter.h"
#include "runtime/support/Text.h"
#include "tools/tcc/ModelOptions.h"
#include "tools/tcc/Terminal.h"

#include "llvm/ADT/StringExtras.h"

#include <chrono>

namespace tcc {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t usualNewTokens = 64;

std::vector<int64_t> parseTokens(const std::string &text, const std::string &option) {
  std::vector<int64_t> tokens;
  if (!llvm::StringRef(text).trim().empty())
    for (llvm::StringRef word : llvm::split(text, ','))
      if (word.trim().getAsInteger(10, tokens.emplace_back()))
        throw UsageError(option + " takes whole numbers with commas between them, not " +
                         quote(word));
  return tokens;
}

Request readRequest(const Arguments &arguments) {
  Request request = {parseTokens(arguments.required("--tokens"), "--tokens"),
                     arguments.integer("--max-new-tokens", usualNewTokens, 0, INT64_MAX),
                     {arguments.number("--temperature", 0),
                      arguments.integer("--top-k", 0, 0, INT64_MAX), arguments.number("--top-p", 1),
                      static_cast<uint64_t>(arguments.integer("--seed", 0, 0, INT64_MAX))},
                     parseTokens(arguments.value("--stop"), "--stop")};
  asUsage([&] { request.sampling.check(); });
  return request;
}

double secondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void generate(const Arguments &arguments) {
  const std::string &path = arguments.operands()[0];
  Request request = readRequest(arguments);
  tcc_instance_options options = readInstanceOptions(arguments);
  Generator generator = Generator::open(path, &options);
  const std::optional<Model> &encoder = generator.decoder.encoder;
  if (encoder.has_value() != arguments.has("--encoder-input"))
    throw FileError(path, encoder ? "the model has an encoder; give its input with --encoder-input"
                                  : "the model has no encoder, so it takes no --encoder-input");
  std::vector<Tensor> encoded;
  if (encoder)
    encoded = readInputs(*encoder, path, arguments.values("--encoder-input"));

  Clock::time_point start = Clock::now();
  if (encoder)
    generator.encode(encoded.front());
  generator.start(request);
  double promptSeconds = secondsSince(start);
  start = Clock::now();
  bool asJson = arguments.has("--json");
  std::vector<int64_t> tokens;
  try {
    while (std::optional<int64_t> token = generator.next()) {
      if (!asJson)
        print((tokens.empty() ? "" : ",") + std::to_string(*token));
      tokens.push_back(*token);
    }
  } catch (const Error &) {
    print(asJson ? "" : "\n");
    throw;
  }
  if (!asJson)
    return print("\n");
  JsonWriter json;
  json.object([&] {
    json.key("tokens").values(tokens);
    json.key("stopped").value(!tokens.empty() && llvm::is_contained(request.stop, tokens.back()));
    json.key("prompt_seconds").value(promptSeconds);
    json.key("generation_seconds").value(secondsSince(start));
  });
  print(json.take() + "\n");
}

} // namespace

Command generateCommand() {
  return {.name = "generate",
          .synopsis = "LIBRARY --tokens IDS",
          .summary = "Continue a list of tokens with a compiled decoder",
          .details = "Prints the ids of the new tokens. For text, run: python -m tcc.transformers",
          .operands = {"LIBRARY"},
          .groups = {{"Options",
                      {{"--tokens", "IDS", "the prompt, as in 1,2,3"},
                       {"--max-new-tokens", "N", "default: 64"},
                       {"--temperature", "T",
                        "above 0, tokens are drawn at random (default: 0, the likeliest)"},
                       {"--top-k", "K", "draw among the K likeliest tokens"},
                       {"--top-p", "P", "draw among the likeliest whose probabilities add up to P"},
                       {"--seed", "N", "for the draws (default: 0)"},
                       {"--stop", "IDS", "end after any of these tokens"},
                       {"--encoder-input", "FILE", "the array for a model with an encoder"},
                       {"--json", "", "print JSON, with the times"},
                       threadsOption()}}},
          .run = generate};
}

} // namespace tcc
