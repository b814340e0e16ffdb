#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace tcc {

/// Writes to standard output. Throws `Error` if that fails.
void print(std::string_view text);

/// `printable` for text of several lines. The result ends with a newline.
std::string printableLines(std::string_view text);

/// Writes "tcc: error: MESSAGE" to standard error, made safe for a terminal.
void printError(std::string_view message);

/// The same for "tcc: warning: MESSAGE".
void printWarning(std::string_view message);

/// `number` with this many digits after the point.
std::string fixed(double number, int digits);

/// "91.25%" for 0.9125.
std::string percent(double share);

/// Rows of printable cells in aligned columns, where `alignment` has an 'l' or 'r' for each.
std::string formatTable(const std::vector<std::vector<std::string>> &rows,
                        std::string_view alignment, std::string_view indent = "");

/// A line on standard error that says what is going on, if that is a terminal, and is then erased.
class StatusLine {
public:
  StatusLine() = default;
  explicit StatusLine(std::string_view text) { show(text); }
  StatusLine(const StatusLine &) = delete;
  StatusLine &operator=(const StatusLine &) = delete;
  ~StatusLine() { clear(); }

  void show(std::string_view text);
  void clear();

private:
  bool visible = false;
};

/// A `StatusLine` that shows how much of some work is done, and how long the rest will take.
class ProgressBar {
public:
  ProgressBar(std::string title, int64_t total) : title(std::move(title)), total(total) {}

  void show(int64_t done, std::string_view detail = "");

private:
  using Clock = std::chrono::steady_clock;

  StatusLine line;
  std::string title;
  int64_t total;
  /// At the first call, or 0 before it.
  int64_t firstDone = 0;
  Clock::time_point firstTime, lastTime;
};

} // namespace tcc
