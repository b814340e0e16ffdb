#include "tools/tcc/Terminal.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Unicode.h"

#include <cstdio>
#include <unistd.h>

namespace tcc {
namespace {

size_t columnsOf(const std::string &cell) {
  int width = llvm::sys::unicode::columnWidthUTF8(cell);
  return width < 0 ? cell.size() : width;
}

} // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw Error("cannot write to standard output: " + systemErrorText());
}

std::string printableLines(std::string_view text) {
  std::string lines;
  for (llvm::StringRef line : llvm::split(llvm::StringRef(text).rtrim(), '\n'))
    lines += printable(line) + '\n';
  return lines;
}

void printError(std::string_view message) {
  std::fprintf(stderr, "tcc: error: %s", printableLines(message).c_str());
}

void printWarning(std::string_view message) {
  std::fprintf(stderr, "tcc: warning: %s", printableLines(message).c_str());
}

std::string fixed(double number, int digits) {
  char text[400];
  std::snprintf(text, sizeof text, "%.*f", digits, number);
  return text;
}

std::string percent(double share) { return fixed(100 * share, 2) + "%"; }

std::string formatTable(const std::vector<std::vector<std::string>> &rows,
                        std::string_view alignment, std::string_view indent) {
  std::vector<size_t> widths(alignment.size());
  for (const auto &row : rows)
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], columnsOf(row[i]));

  std::string text;
  for (const auto &row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      std::string padding(widths[i] - columnsOf(row[i]), ' ');
      line += (alignment[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    text += llvm::StringRef(line).rtrim(' ').str() + '\n';
  }
  return text;
}

void StatusLine::show(std::string_view text) {
  visible = isatty(STDERR_FILENO);
  // A line that wrapped could not be erased.
  constexpr size_t width = 78;
  if (visible)
    std::fprintf(stderr, "\r\x1b[K%s", printable(text.substr(0, width)).c_str());
}

void StatusLine::clear() {
  if (visible)
    std::fputs("\r\x1b[K", stderr);
  visible = false;
}

void ProgressBar::show(int64_t done, std::string_view detail) {
  Clock::time_point now = Clock::now();
  if (firstDone && now - lastTime < std::chrono::milliseconds(100))
    return;
  lastTime = now;
  constexpr int64_t width = 20;
  std::string bar(width * done / total, '#');
  bar.resize(width, '.');
  std::string text = title + " [" + bar + "] " + std::to_string(done) + "/" +
                     std::to_string(total) + (detail.empty() ? "" : "  ") + std::string(detail);
  if (firstDone) {
    double seconds = std::chrono::duration<double>(now - firstTime).count();
    text += "  " + fixed(seconds * (total - done) / (done - firstDone), 0) + " s left";
  } else {
    firstDone = done;
    firstTime = now;
  }
  line.show(text);
}

} // namespace tcc
