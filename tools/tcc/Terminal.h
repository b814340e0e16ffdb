#pragma once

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

} // namespace tcc
