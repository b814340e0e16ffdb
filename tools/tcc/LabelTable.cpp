#include "tools/tcc/LabelTable.h"

#include "runtime/support/Error.h"
#include "runtime/support/Text.h"
#include "tools/tcc/TextFile.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

namespace tcc {
namespace {

using llvm::StringRef;

struct Row {
  int64_t line;
  std::vector<std::string> cells;

  [[noreturn]] void reject(const std::string &cause) const {
    throw Error("line " + std::to_string(line) + " " + cause);
  }
};

/// A comma that is left in a cell is a decimal one.
std::optional<double> numberIn(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  double number = 0;
  return !cell.empty() && llvm::to_float(cell, number) ? std::optional(number) : std::nullopt;
}

bool endsInNumber(const Row &row) { return numberIn(row.cells.back()).has_value(); }

std::vector<std::string> splitCells(StringRef line, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (char c : line) {
    if (c == '"')
      quoted = !quoted;
    else if (c == separator && !quoted)
      cells.emplace_back();
    else
      cells.back() += c;
  }
  for (std::string &cell : cells)
    cell = StringRef(cell).trim().str();
  while (!cells.empty() && cells.back().empty())
    cells.pop_back();
  if (separator == ' ')
    std::erase(cells, "");
  return cells;
}

/// Spaces separate only numbers, since a class's name may have them.
char separatorOf(StringRef line) {
  for (char separator : {'\t', ';', ','})
    if (line.contains(separator))
      return separator;
  return numberIn(line.rsplit(' ').second.str()) ? ' ' : ',';
}

std::vector<Row> readRows(const std::string &path) {
  std::string text = readText(path, "a tensor file, or text with one label per line");
  if (StringRef(text).ltrim().starts_with("["))
    std::ranges::replace_if(text, [](char c) { return c == '[' || c == ']'; }, ' ');
  std::vector<TextLine> lines = linesOf(text);
  std::erase_if(lines, [](const TextLine &line) { return line.text[0] == '#'; });
  std::vector<Row> rows;
  const char separator = lines.empty() ? ',' : separatorOf(lines[lines.size() / 2].text);
  for (const TextLine &line : lines)
    if (Row row = {line.number, splitCells(line.text, separator)}; !row.cells.empty())
      rows.push_back(std::move(row));
  if (rows.empty())
    throw Error("it holds no labels");
  return rows;
}

/// Rows whose first cell is the end of an image's path, with or without its extension.
std::optional<std::vector<Row>> pairWithImages(const std::vector<Row> &rows,
                                               const std::vector<std::string> &images) {
  std::map<std::string, const Row *> byName;
  for (const Row &row : rows) {
    std::string name = row.cells[0];
    std::ranges::replace(name, '\\', '/');
    if (row.cells.size() > 1)
      byName[name.starts_with("./") ? name.substr(2) : name] = &row;
  }
  auto findRow = [&](StringRef path) -> const Row * {
    for (; !path.empty(); path = path.split('/').second)
      for (StringRef name : {path, path.rsplit('.').first})
        if (auto found = byName.find(name.str()); found != byName.end())
          return found->second;
    return nullptr;
  };
  if (llvm::none_of(images, findRow))
    return std::nullopt;
  std::vector<Row> paired;
  for (const std::string &image : images) {
    const Row *row = findRow(image);
    if (!row)
      throw Error("it has no label for " + quote(image));
    paired.push_back(*row);
  }
  return paired;
}

/// If a heading says which of several columns has the labels, drops it and returns that column.
std::optional<size_t> takeLabelColumn(std::vector<Row> &rows) {
  auto namesLabels = [](StringRef cell) {
    return llvm::is_contained({"label", "labels", "class", "target", "category"}, cell.lower());
  };
  for (auto row = rows.begin(); row + 1 < rows.end() && !endsInNumber(*row); ++row) {
    if (row->cells.size() > 1 && llvm::count_if(row->cells, namesLabels) == 1) {
      const size_t column = llvm::find_if(row->cells, namesLabels) - row->cells.begin();
      rows.erase(rows.begin(), row + 1);
      return column;
    }
    if (row->cells.size() > 1)
      break;
  }
  return std::nullopt;
}

void dropHeading(std::vector<Row> &rows, int64_t samples, const std::vector<std::string> &classes) {
  if (std::ssize(rows) <= samples)
    return;
  const auto body = rows.end() - samples;
  auto isHeading = [&](const Row &row) {
    auto sameLabel = [&](const Row &other) { return other.cells.back() == row.cells.back(); };
    return !endsInNumber(row) && !llvm::is_contained(classes, row.cells.back()) &&
           std::none_of(body, rows.end(), sameLabel);
  };
  rows.erase(rows.begin(), std::find_if_not(rows.begin(), body, isHeading));
}

void dropRowNumbers(std::vector<Row> &rows) {
  const double first = numberIn(rows[0].cells[0]).value_or(0);
  for (size_t i = 0; i < rows.size(); ++i)
    if (rows.size() < 3 || rows[i].cells.size() < 2 || numberIn(rows[i].cells[0]) != first + i)
      return;
  for (Row &row : rows)
    row.cells.erase(row.cells.begin());
}

} // namespace

LabelTable readLabelTable(const std::string &path, int64_t samples,
                          const std::vector<std::string> &images,
                          const std::vector<std::string> &classNames) {
  std::vector<Row> rows = readRows(path);
  const std::optional<size_t> column = takeLabelColumn(rows);
  const std::optional<std::vector<Row>> paired = pairWithImages(rows, images);
  if (paired)
    rows = *paired;
  if (column) {
    for (Row &row : rows) {
      if (*column >= row.cells.size() || row.cells[*column].empty())
        row.reject("has no label");
      row.cells = {row.cells[*column]};
    }
  } else if (paired) {
    for (Row &row : rows)
      row.cells.erase(row.cells.begin());
  } else if (rows.size() == 1 && samples > 1) {
    const Row only = std::exchange(rows, {})[0];
    for (const std::string &cell : only.cells)
      rows.push_back({only.line, {cell}});
  } else {
    dropHeading(rows, samples, classNames);
    dropRowNumbers(rows);
  }

  LabelTable table = {.columns = std::ssize(rows[0].cells)};
  const bool named = 2 * size_t(llvm::count_if(rows, endsInNumber)) < rows.size();
  for (const Row &row : rows) {
    if (std::ssize(row.cells) != (named ? 1 : table.columns))
      row.reject("has " + countOf(row.cells.size(), "column") + ", but " +
                 (named ? "a class's name is one; put it in double quotes if it has a comma"
                        : "the first has " + std::to_string(table.columns)));
    for (const std::string &cell : row.cells) {
      if (named)
        table.names.push_back(cell);
      else if (std::optional<double> number = numberIn(cell))
        table.numbers.push_back(*number);
      else
        row.reject("has " + quote(cell) + ", which is neither a number nor the name of an image");
    }
  }
  return table;
}

} // namespace tcc
