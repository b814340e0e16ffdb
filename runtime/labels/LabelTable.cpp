#include "runtime/labels/LabelTable.h"

#include "runtime/labels/Heading.h"
#include "runtime/labels/ImageNames.h"
#include "runtime/labels/TextFile.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <set>
#include <utility>

namespace tcc {
namespace {

using Names = std::vector<std::string>;

bool endsInNumber(const Row &row) { return numberIn(row.cells.back()).has_value(); }

bool identifiesSamples(Role role) {
  return role == Role::Index || role == Role::Id || role == Role::File;
}

/// Drops lines above the last `samples` that cannot be labels: a title, or a heading of any words.
void dropExtraHeading(Rows &rows, int64_t samples, const Names &classNames) {
  if (std::ssize(rows) <= samples)
    return;
  const auto body = rows.end() - samples;
  std::set<std::string_view> labels(classNames.begin(), classNames.end());
  for (auto row = body; row != rows.end(); ++row)
    labels.insert(row->cells.back());
  auto isLabel = [&](const Row &row) {
    return endsInNumber(row) || labels.contains(row.cells.back());
  };
  rows.erase(rows.begin(), std::find_if(rows.begin(), body, isLabel));
}

/// Cuts a table down to the labels of each sample, in the samples' order.
class LabelPicker {
public:
  LabelPicker(Rows allRows, const Names &images, const Names &classNames)
      : rows(std::move(allRows)), images(images), classNames(classNames),
        heading(takeHeading(rows, classNames)),
        labelColumn(heading ? findLabelColumn(*heading) : std::nullopt) {}

  Rows pick(int64_t samples) {
    const std::optional<size_t> fileColumn = findFileColumn();
    if (heading)
      chooseHeadedColumns(fileColumn);
    if (fileColumn)
      return pairByName(*fileColumn);
    if (heading)
      checkOrder();
    if (rows.size() == 1 && samples > 1 && (!heading || heading->cells.size() == 1)) {
      Rows turned;
      for (const std::string &cell : rows[0].cells)
        turned.push_back({rows[0].line, {cell}});
      return turned;
    }
    if (!heading) {
      dropExtraHeading(rows, samples, classNames);
      passOverRowNumbers(rows, 1);
    }
    for (Row &row : rows)
      row = labelsOf(row);
    return std::move(rows);
  }

private:
  /// The first and the last may be a title and a total.
  const Row &typicalRow() const { return rows[rows.size() / 2]; }

  Role roleOfColumn(size_t column) const {
    return heading && column < heading->cells.size() ? roleOf((*heading)[column]) : Role::Other;
  }

  /// How surely each column holds names of files; 0 where it could name an image only by chance,
  /// as the label 3 names 3.png.
  std::vector<int> rateColumns() const {
    enum { No, Unheaded, Index, Id, File, WithExtensions };
    std::vector<int> ratings;
    for (const Row &row : rows)
      for (size_t column = 0; column < row.cells.size(); ++column) {
        ratings.resize(std::max(ratings.size(), column + 1), No);
        if (hasImageExtension(row[column]))
          ratings[column] = WithExtensions;
        else if (column == 0 ? row.cells.size() > 1 : labelColumn && !numberIn(row[column]))
          ratings[column] = std::max<int>(ratings[column], Unheaded);
      }
    for (size_t column = 0; column < ratings.size(); ++column) {
      const Role role = roleOfColumn(column);
      const int byRole = role == Role::File ? File : role == Role::Id ? Id : Index;
      if (column == labelColumn)
        ratings[column] = No;
      else if (identifiesSamples(role))
        ratings[column] = std::max(ratings[column], byRole);
    }
    return ratings;
  }

  /// The column that names the most images. One that is surely of file names must name some.
  std::optional<size_t> findFileColumn() {
    if (images.empty())
      return std::nullopt;
    const std::vector<int> ratings = rateColumns();
    constexpr size_t mostTried = 16;
    std::vector<size_t> candidates;
    for (size_t column = 0; column < ratings.size(); ++column)
      if (ratings[column])
        candidates.push_back(column);
    std::ranges::sort(candidates, {}, [&](size_t i) { return std::pair(-ratings[i], i); });
    candidates.resize(std::min(candidates.size(), mostTried));

    std::optional<size_t> best;
    int64_t mostNamed = 0;
    for (const size_t column : candidates) {
      // Row numbers name 0.png and 1.png, but not in place of a column that is meant to.
      if (best && ratings[column] < ratings[*best])
        break;
      if (!best && column != candidates[0] && numberIn(typicalRow()[column]) &&
          holdsNames(candidates[0]))
        continue;
      RowsByImage found = findImages(images, rows, column);
      const int64_t named =
          std::ssize(images) - std::ranges::count(found, RowsByImage::value_type());
      if (best && named == std::ssize(images) && named == mostNamed && found != rowsByImage)
        throw Error("both " + describeColumn(*best) + " and " + describeColumn(column) +
                    " name the images, in different orders; remove one of them");
      if (named > mostNamed) {
        best = column;
        mostNamed = named;
        rowsByImage = std::move(found);
      }
    }
    if (!best && !candidates.empty() && holdsNames(candidates[0]))
      typicalRow().reject("has " + quote(typicalRow()[candidates[0]]) + " in " +
                          describeColumn(candidates[0]) + ", but no line names an image such as " +
                          quote(images[0]) + "; correct the names, or give their folder");
    return best;
  }

  bool holdsNames(size_t column) const {
    const std::string &cell = typicalRow()[column];
    return hasImageExtension(cell) || (identifiesSamples(roleOfColumn(column)) && !numberIn(cell));
  }

  std::string describeColumn(size_t column) const {
    return heading && !(*heading)[column].empty() ? "the column " + quote((*heading)[column])
                                                  : "column " + std::to_string(column + 1);
  }

  void chooseHeadedColumns(std::optional<size_t> fileColumn) {
    for (size_t column = 0; column < heading->cells.size(); ++column)
      if (labelColumn ? column == labelColumn
                      : column != fileColumn && !identifiesSamples(roleOfColumn(column)))
        chosen.push_back(column);
    if (chosen.empty())
      heading->reject("is a heading with no column of labels: " + quote(heading->cells.back()) +
                      " only tells samples apart; add a column 'label'");
    auto isText = [&](size_t column) { return !numberIn(typicalRow()[column]); };
    if (chosen.size() > 1 && std::ranges::any_of(chosen, isText))
      heading->reject("does not say whether " + quote((*heading)[chosen[0]]) + ", " +
                      quote((*heading)[chosen[1]]) +
                      " or another column has the labels; call that one 'label'");
  }

  /// Without names, lines are paired by position, which numbers that fall would contradict.
  void checkOrder() const {
    for (size_t column = 0; column < heading->cells.size(); ++column) {
      const Role role = roleOfColumn(column);
      if (role != Role::Index && role != Role::Id)
        continue;
      for (size_t i = 1; i < rows.size() && numberIn(rows[i][column]); ++i)
        if (numberIn(rows[i][column]) < numberIn(rows[i - 1][column]))
          rows[i].reject("has " + quote(rows[i][column]) + " after " + quote(rows[i - 1][column]) +
                         " in " + describeColumn(column) +
                         ", so it is unclear which sample each line is for; sort the lines by "
                         "that column, or remove it if they are in the samples' order");
    }
  }

  /// Without a heading, the first column is no label if it counts and `others` more follow.
  void passOverRowNumbers(const Rows &body, size_t others) {
    auto isWide = [&](const Row &row) { return row.cells.size() > others; };
    if (body.size() >= 3 && std::ranges::all_of(body, isWide) && holdsRowNumbers(body, 0))
      passedOver.insert(0);
  }

  Rows pairByName(size_t fileColumn) {
    passedOver.insert(fileColumn);
    if (!heading && fileColumn > 0) {
      Rows body;
      std::ranges::copy_if(rows, std::back_inserter(body),
                           [&](const Row &row) { return hasImageExtension(row[fileColumn]); });
      passOverRowNumbers(body, 2);
    }
    Rows paired;
    for (size_t i = 0; i < images.size(); ++i) {
      if (rowsByImage[i].empty())
        throw Error("it has no label for " + quote(images[i]));
      const Row &first = paired.emplace_back(labelsOf(*rowsByImage[i][0]));
      for (const Row *row : rowsByImage[i])
        if (labelsOf(*row).cells != first.cells)
          row->reject("and line " + std::to_string(first.line) + " give " + quote(images[i]) +
                      " different labels; keep one of them");
    }
    return paired;
  }

  Row labelsOf(const Row &row) const {
    Row labels{row.line};
    // Where the last column has the labels, a further cell is likely to be a part of one.
    if (heading && row.cells.size() > heading->cells.size() &&
        chosen.back() + 1 == heading->cells.size())
      row.reject("has " + countedNoun(row.cells.size(), "column") + ", but the heading has " +
                 std::to_string(heading->cells.size()) +
                 "; put a cell in double quotes if it has a comma");
    for (const size_t column : chosen)
      labels.cells.push_back(row[column]);
    for (size_t column = 0; !heading && column < row.cells.size(); ++column)
      if (!passedOver.contains(column))
        labels.cells.push_back(row[column]);
    if (labels.cells.empty() || labels.cells.back().empty())
      row.reject("has no label");
    return labels;
  }

  Rows rows;
  const Names &images;
  const Names &classNames;
  const std::optional<Row> heading;
  const std::optional<size_t> labelColumn;

  RowsByImage rowsByImage;
  /// The columns with labels if there is a heading, and those without if there is none.
  std::vector<size_t> chosen;
  std::set<size_t> passedOver;
};

LabelTable parseLabels(const Rows &rows) {
  LabelTable table = {.columns = std::ssize(rows[0].cells)};
  const bool named = 2 * std::ranges::count_if(rows, endsInNumber) < std::ssize(rows);
  for (const Row &row : rows) {
    if (std::ssize(row.cells) != (named ? 1 : table.columns))
      row.reject("has " + countedNoun(row.cells.size(), "column") + " of labels, but " +
                 (named ? "a class's name is one; put it in double quotes if it has a comma, or "
                          "add a heading that calls one column 'label'"
                        : "the first has " + std::to_string(table.columns)));
    for (const std::string &cell : row.cells) {
      if (named && !hasImageExtension(cell))
        table.names.push_back(cell);
      else if (std::optional<double> number = numberIn(cell))
        table.numbers.push_back(*number);
      else
        row.reject("has " + quote(cell) + " in place of " + (named ? "a label" : "a number"));
    }
  }
  return table;
}

} // namespace

LabelTable readLabelTable(const InputFile &file, int64_t samples, const Names &images,
                          const Names &classNames) {
  std::string text = readText(file, "a tensor file, or text with one label per line");
  if (trimmed(text).starts_with('['))
    std::ranges::replace_if(text, [](char c) { return c == '[' || c == ']'; }, ' ');
  Rows rows = readRows(text);
  if (rows.empty())
    throw Error("it holds no labels");
  return parseLabels(LabelPicker(std::move(rows), images, classNames).pick(samples));
}

} // namespace tcc
