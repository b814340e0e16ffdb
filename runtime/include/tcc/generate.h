/* Generates tokens with a compiled decoder; docs/decoders.md says what that is. It works on token
 * ids, and has no tokenizer. A failure leaves its message in tcc_last_error. */
#pragma once

#include "runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A decoder with one conversation. It serves one call at a time. */
typedef struct tcc_generator tcc_generator;

/* Zero it, then set size and whatever should differ from the default. */
typedef struct tcc_generate_options {
  /* sizeof(tcc_generate_options) */
  size_t size;
  /* With 0, the prompt is only read. */
  int64_t max_new_tokens;
  /* 0 takes the likeliest token each time. Above it, tokens are drawn at random. */
  double temperature;
  /* Draws among this many of the likeliest tokens, or with 0 among all. */
  int64_t top_k;
  /* And among the fewest of those whose probabilities add up to this. 0 means 1. */
  double top_p;
  uint64_t seed;
  /* Any of these tokens is the last. */
  int64_t stop_count;
  const int64_t *stop;
} tcc_generate_options;

/* Gets each new token. Returning anything but 0 makes it the last. */
typedef int (*tcc_token_callback)(void *context, int64_t token);

typedef struct tcc_generator_info {
  int64_t vocabulary;
  /* The most tokens that the cache holds, or 0 if that is unknown. */
  int64_t capacity;
  /* The tokens of the conversation so far. */
  int64_t length;
  /* What tcc_generator_encode takes, or NULL if the model has no encoder. */
  const tcc_port *encoder_input;
} tcc_generator_info;

/* The instance options may be NULL. */
tcc_status tcc_generator_open(const char *path, const tcc_instance_options *options,
                              tcc_generator **out);
tcc_status tcc_generator_from_descriptor(const tcc_model_descriptor *descriptor,
                                         const tcc_instance_options *options, tcc_generator **out);
/* Another generator, which goes on from a copy of this one's conversation. */
tcc_status tcc_generator_clone(const tcc_generator *generator, const tcc_instance_options *options,
                               tcc_generator **out);
void tcc_generator_close(tcc_generator *generator);

tcc_status tcc_generator_get_info(const tcc_generator *generator, tcc_generator_info *info);

/* Forgets the conversation, and what was encoded. */
tcc_status tcc_generator_reset(tcc_generator *generator);

/* For a model with an encoder: starts a new conversation about `input`. */
tcc_status tcc_generator_encode(tcc_generator *generator, const tcc_tensor *input);

/* Adds the prompt to the conversation, and then new tokens, each of which goes to the callback. The
 * prompt may be empty unless the conversation is. A call that is refused changes nothing. If the
 * cache fills up on the way, the call fails, and the tokens so far stay in the conversation. */
tcc_status tcc_generate(tcc_generator *generator, const int64_t *prompt, int64_t count,
                        const tcc_generate_options *options, tcc_token_callback callback,
                        void *context);

/* The same in steps. After start, each call of next gives a token, and then -1 at the end. */
tcc_status tcc_generator_start(tcc_generator *generator, const int64_t *prompt, int64_t count,
                               const tcc_generate_options *options);
tcc_status tcc_generator_next(tcc_generator *generator, int64_t *token);

/* Fails as a start with these arguments would after a reset, and changes nothing. */
tcc_status tcc_generator_check(const tcc_generator *generator, const int64_t *prompt, int64_t count,
                               const tcc_generate_options *options);

#ifdef __cplusplus
}
#endif
