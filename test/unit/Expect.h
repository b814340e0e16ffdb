#pragma once

#include <gmock/gmock.h>

/// The message of the exception that `body` throws.
template <typename Body>
std::string errorOf(const Body &body) {
  try {
    body();
  } catch (const std::runtime_error &error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

/// Expects `statement` to throw an exception whose message has `text` in it.
#define EXPECT_ERROR(statement, text)                                                              \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, text, errorOf([&] { statement; }))
