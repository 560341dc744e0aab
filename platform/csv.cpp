#include "platform/csv.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/format.h>

#include "platform/error.hpp"
#include "platform/text_file.hpp"

namespace requal {
namespace {

constexpr size_t kMaxTitleRows = 20;
constexpr size_t kMaxComplaints = 10;
// Excel saves up to 16,384 columns, and 32,767 characters in a cell.
constexpr size_t kMaxColumns = 16'384;
constexpr size_t kMaxCellBytes = 128 * kKiB;
constexpr size_t kMaxRowBytes = kMiB;
constexpr const char* kRowTooLong = "this row is longer than 1 MiB";

class CsvLimitError : public InputError {
 public:
  using InputError::InputError;
};

// Whether a spreadsheet might find a formula at `at`, but for any apostrophes there. One that
// splits at semicolons finds a new cell after each.
bool opens_formula(std::string_view text, size_t at) {
  // Some spreadsheets take the full-width signs too.
  constexpr std::array<std::string_view, 8> kSigns{"=", "+", "-", "@", "＝", "＋", "－", "＠"};
  if (at > 0 && text[at - 1] != ';') {
    return false;
  }
  const size_t start = text.find_first_not_of(" '\"", at);
  return start != std::string_view::npos && std::ranges::any_of(kSigns, [&](auto sign) {
           return text.substr(start).starts_with(sign);
         });
}

std::string guarded(const std::string& cell) {
  if (parse_number(trim(cell))) {
    return cell;
  }
  std::string text;
  for (size_t at = 0; at < cell.size(); ++at) {
    text += opens_formula(cell, at) ? "'" : "";
    text += cell[at];
  }
  return text;
}

std::string unguarded(std::string cell) {
  if (!contains(cell, "'")) {
    return cell;
  }
  std::string text;
  for (size_t at = 0; at < cell.size(); ++at) {
    if (cell[at] != '\'' || !opens_formula(cell, at)) {
      text += cell[at];
    }
  }
  return std::string(trim(text));
}

std::string without_punctuation(std::string name) {
  std::erase_if(name, [](char each) { return contains(" \n_-./#:()*?", {&each, 1}); });
  return name;
}

// Of the columns that could be meant, those with the likeliest name get ours.
void respell(Strings& header, const Strings& wanted, const CsvColumns& columns) {
  Strings bare(header.size());
  std::ranges::transform(header, bare.begin(), without_punctuation);
  for (const std::string& name : wanted) {
    Strings names{name};
    if (const auto others = columns.spellings.find(name); others != columns.spellings.end()) {
      names.insert(names.end(), others->second.begin(), others->second.end());
    }
    std::ranges::transform(names, names.begin(), without_punctuation);
    const auto best = std::ranges::find_first_of(names, bare);
    for (size_t column = 0; best != names.end() && column < header.size(); ++column) {
      header[column] = bare[column] == *best ? name : header[column];
    }
  }
}

// Yields RFC 4180 records one at a time, and keeps count of lines.
class RecordReader {
 public:
  RecordReader(std::string_view text, char separator, std::string file)
      : text_(text), separator_(separator), file_(std::move(file)) {}

  [[nodiscard]] bool at_end() const { return at_ >= text_.size(); }
  [[nodiscard]] size_t record_line() const { return record_line_; }

  Strings next() {
    record_line_ = line_;
    const size_t start = at_;
    Strings cells;
    do {
      expect_within(cells.size() < kMaxColumns, "this row has more than 16,384 cells");
      cells.emplace_back(trim(cell()));
      expect_within(at_ - start <= kMaxRowBytes, kRowTooLong);
    } while (!at_end() && text_[at_++] == separator_);
    ++line_;
    return cells;
  }

  void skip_empty_lines() {
    for (; !at_end() && text_[at_] == '\n'; ++at_) {
      ++line_;
    }
  }

  [[noreturn]] void fail(const std::string& cause) const { throw InputError(placed(cause)); }

 private:
  [[nodiscard]] std::string placed(const std::string& cause) const {
    return fmt::format("{}:{}: {}", file_, record_line_, cause);
  }

  void expect_within(bool is_within, const char* cause) const {
    if (!is_within) {
      throw CsvLimitError(placed(cause));
    }
  }

  // It looks no further than a cell may reach.
  std::string cell() {
    const std::string_view rest = text_.substr(at_, kMaxCellBytes + 1);
    const size_t opening = rest.find_first_not_of(' ');
    size_t end = 0;
    std::string value;
    if (opening != std::string_view::npos && rest[opening] == '"') {
      end = add_quoted(rest, opening + 1, value);
    }
    const size_t unquoted = end;
    while (end < rest.size() && rest[end] != separator_ && rest[end] != '\n') {
      ++end;
    }
    expect_within(end <= kMaxCellBytes, "a cell is longer than 128 KiB");
    at_ += end;
    return value.append(rest, unquoted, end - unquoted);
  }

  // Returns where the text goes on after the closing quote.
  size_t add_quoted(std::string_view rest, size_t start, std::string& value) {
    for (size_t at = start; at < rest.size(); ++at) {
      if (rest[at] == '"' && rest.substr(++at, 1) != "\"") {
        return at;
      }
      line_ += rest[at] == '\n' ? 1 : 0;
      value += rest[at];
    }
    expect_within(rest.size() <= kMaxCellBytes,
                  "a cell is longer than 128 KiB, or its quote is never closed");
    fail("a quote is never closed; the file may be cut off");
  }

  std::string_view text_;
  char separator_;
  std::string file_;
  size_t at_ = 0;
  size_t line_ = 1;
  size_t record_line_ = 1;
};

std::optional<Strings> seek_header(RecordReader& reader, const Strings& wanted,
                                   const CsvColumns& columns, std::string& limit_passed) {
  try {
    for (size_t row = 0; row <= kMaxTitleRows && !reader.at_end(); ++row) {
      Strings header = reader.next();
      std::ranges::transform(header, header.begin(), lower);
      if (!columns.spellings.empty()) {
        respell(header, wanted, columns);
      }
      if (std::ranges::all_of(columns.required,
                              [&](const auto& name) { return is_one_of(name, header); })) {
        return header;
      }
    }
  } catch (const CsvLimitError& error) {
    // The cells may be short enough by another separator.
    limit_passed = limit_passed.empty() ? error.what() : limit_passed;
  } catch (const InputError&) {
    // Ignored: quotes do not pair up when the separator being tried is the wrong one.
  }
  return std::nullopt;
}

CsvTable read_rows(RecordReader& reader, const Strings& header, const Strings& wanted,
                   size_t most_rows) {
  CsvTable table{.header_line = reader.record_line()};
  std::map<std::string, size_t> column_by_name;
  for (size_t column = 0; column < header.size(); ++column) {
    const std::string& name = header[column];
    if (is_one_of(name, wanted) && !column_by_name.emplace(name, column).second) {
      reader.fail(fmt::format("there are two columns named '{}'", name));
    }
    if (!name.empty() && !is_one_of(name, wanted)) {
      table.ignored_columns.push_back(name);
    }
  }
  const auto is_blank = [](const std::string& cell) { return cell.empty(); };
  const auto last_named = std::find_if_not(header.rbegin(), header.rend(), is_blank);
  const auto width = static_cast<size_t>(header.rend() - last_named);
  for (reader.skip_empty_lines(); !reader.at_end(); reader.skip_empty_lines()) {
    Strings cells = reader.next();
    if (std::ranges::all_of(cells, is_blank)) {
      continue;
    }
    while (cells.size() > width && cells.back().empty()) {
      cells.pop_back();
    }
    if (cells.size() != width) {
      reader.fail(fmt::format("this row has {} cells and the header has {}{}", cells.size(), width,
                              reader.at_end() ? "; the file may be cut off" : ""));
    }
    if (table.rows.size() == most_rows) {
      reader.fail(fmt::format("there are more than {} rows; split the file", most_rows));
    }
    CsvRow& row = table.rows.emplace_back(CsvRow{.line = reader.record_line()});
    for (const auto& [name, column] : column_by_name) {
      row.cells.emplace_hint(row.cells.end(), name, unguarded(std::move(cells[column])));
    }
  }
  return table;
}

}  // namespace

CsvTable parse_csv(std::string_view text, const std::string& file, const CsvColumns& columns) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  text.remove_prefix(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  Strings wanted = columns.required;
  wanted.insert(wanted.end(), columns.optional.begin(), columns.optional.end());
  std::string limit_passed;
  for (const char separator : {',', ';', '\t', '|'}) {
    RecordReader reader(text, separator, file);
    if (const auto header = seek_header(reader, wanted, columns, limit_passed)) {
      return read_rows(reader, *header, wanted, columns.most_rows);
    }
  }
  throw InputError(
      !limit_passed.empty()
          ? limit_passed
          : fmt::format(
                "{}:1: no header row names the columns {}{}", file, join(columns.required, " and "),
                columns.optional.empty() ? "" : " (optional: " + join(columns.optional) + ")"));
}

std::string read_csv_text(const fs::path& path, size_t max_bytes) {
  std::string text = read_text_file(path, max_bytes);
  for (size_t start = 0; text.size() - start > kMaxRowBytes;) {
    const size_t end = std::string_view(text).substr(start, kMaxRowBytes + 1).rfind('\n');
    if (end == std::string_view::npos) {
      throw InputError(fmt::format("{}:{}: {}", path.string(),
                                   std::count(text.data(), text.data() + start, '\n') + 1,
                                   kRowTooLong));
    }
    start += end + 1;
  }
  return text;
}

CsvTable read_csv(const fs::path& path, const CsvColumns& columns, size_t max_bytes) {
  return parse_csv(read_csv_text(path, max_bytes), path.string(), columns);
}

void import_rows(const fs::path& path, const CsvTable& table,
                 const std::function<void(const CsvRow&)>& take) {
  if (table.rows.empty()) {
    throw InputError(
        fmt::format("{}:{}: no rows follow the header", path.string(), table.header_line));
  }
  Strings complaints;
  for (const CsvRow& row : table.rows) {
    if (complaints.size() == kMaxComplaints) {
      complaints.emplace_back("later lines were not read");
      break;
    }
    try {
      take(row);
    } catch (const InputError& error) {
      complaints.push_back(fmt::format("{}:{}: {}", path.string(), row.line, error.what()));
    }
  }
  if (!complaints.empty()) {
    throw InputError(join(complaints, "\n") + "\nnothing was imported");
  }
}

std::string csv_line(const Strings& cells) {
  Strings written;
  written.reserve(cells.size());
  for (const std::string& cell : cells) {
    const std::string text = guarded(printable(cell, cell.size()));
    written.push_back(text.find_first_of(",;\"") == std::string::npos
                          ? text
                          : '"' + replace_all(text, "\"", "\"\"") + '"');
  }
  return join(written, ",") + "\r\n";
}

}  // namespace requal
