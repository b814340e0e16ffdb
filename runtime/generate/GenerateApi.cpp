#include "runtime/generate/Generator.h"
#include "runtime/storage/Handles.h"
#include "runtime/support/Options.h"
#include "tcc/generate.h"

using namespace tcc;
using namespace tcc::capi;

struct tcc_generator {
  Generator generator;
};

namespace {

std::vector<int64_t> listOf(const int64_t *tokens, int64_t count, const char *name) {
  if (count < 0)
    throw Error(std::string("the length of '") + name + "' is negative");
  return {requiredArray(tokens, count, name), tokens + count};
}

Request requestOf(const int64_t *prompt, int64_t count, const tcc_generate_options *given) {
  tcc_generate_options options = readOptions(required(given, "options"), {});
  return {
      listOf(prompt, count, "prompt"),
      options.max_new_tokens,
      {options.temperature, options.top_k, options.top_p == 0 ? 1 : options.top_p, options.seed},
      listOf(options.stop, options.stop_count, "stop")};
}

template <typename Handle>
auto &generatorOf(Handle *handle) {
  return required(handle, "generator")->generator;
}

} // namespace

tcc_status tcc_generator_open(const char *path, const tcc_instance_options *options,
                              tcc_generator **out) {
  return create(
      out, [&] { return new tcc_generator{Generator::open(required(path, "path"), options)}; });
}

tcc_status tcc_generator_from_descriptor(const tcc_model_descriptor *descriptor,
                                         const tcc_instance_options *options, tcc_generator **out) {
  return create(out, [&] {
    return new tcc_generator{Generator(Model(*required(descriptor, "descriptor"), options))};
  });
}

tcc_status tcc_generator_clone(const tcc_generator *generator, const tcc_instance_options *options,
                               tcc_generator **out) {
  return create(out, [&] { return new tcc_generator{generatorOf(generator).clone(options)}; });
}

void tcc_generator_close(tcc_generator *generator) { delete generator; }

tcc_status tcc_generator_get_info(const tcc_generator *generator, tcc_generator_info *info) {
  return guard([&] {
    const Decoder &decoder = generatorOf(generator).decoder;
    *required(info, "info") = {decoder.vocabulary(), decoder.capacity(),
                               generatorOf(generator).length(),
                               decoder.encoder ? decoder.encoder->inputs().data() : nullptr};
  });
}

tcc_status tcc_generator_reset(tcc_generator *generator) {
  return guard([&] { generatorOf(generator).reset(); });
}

tcc_status tcc_generator_encode(tcc_generator *generator, const tcc_tensor *input) {
  return guard([&] { generatorOf(generator).encode(unwrap(input)); });
}

tcc_status tcc_generate(tcc_generator *generator, const int64_t *prompt, int64_t count,
                        const tcc_generate_options *options, tcc_token_callback callback,
                        void *context) {
  return guard([&] {
    required(callback, "callback");
    generatorOf(generator).start(requestOf(prompt, count, options));
    while (std::optional<int64_t> token = generatorOf(generator).next())
      if (callback(context, *token) != 0)
        break;
  });
}

tcc_status tcc_generator_start(tcc_generator *generator, const int64_t *prompt, int64_t count,
                               const tcc_generate_options *options) {
  return guard([&] { generatorOf(generator).start(requestOf(prompt, count, options)); });
}

tcc_status tcc_generator_next(tcc_generator *generator, int64_t *token) {
  return guard([&] {
    *required(token, "token") = -1;
    *token = generatorOf(generator).next().value_or(-1);
  });
}

tcc_status tcc_generator_check(const tcc_generator *generator, const int64_t *prompt, int64_t count,
                               const tcc_generate_options *options) {
  return guard([&] { generatorOf(generator).check(requestOf(prompt, count, options), 0); });
}
