#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "platform/file.hpp"
#include "platform/text.hpp"

namespace requal {

struct CsvRow {
  size_t line = 0;
  // Trimmed, by column name. Holds every wanted column that the header has.
  std::map<std::string, std::string> cells;
};

struct CsvTable {
  size_t header_line = 0;
  std::vector<CsvRow> rows;
  Strings ignored_columns;
};

struct CsvColumns {
  Strings required;  // lower case
  Strings optional;
  // Other names of columns, the likeliest first. With any, spaces and punctuation in a header count
  // for nothing.
  std::map<std::string, Strings> spellings;
  size_t most_rows = SIZE_MAX;
};

// Reads a table as spreadsheets save it: commas, semicolons, tabs or bars; title rows above the
// header; columns in any order and letter case; empty rows. Throws InputError, naming the line.
// A row has at most 1 MiB and 16,384 cells, and a cell 128 KiB. `file` is only for errors to name.
CsvTable parse_csv(std::string_view text, const std::string& file, const CsvColumns& columns);
// The text for parse_csv(). A line that is too long for any row is refused here, before the text is
// copied or sent anywhere.
std::string read_csv_text(const fs::path& path, size_t max_bytes);
CsvTable read_csv(const fs::path& path, const CsvColumns& columns, size_t max_bytes);

// Gives `take` each row. Throws InputError if there is none, or with the first lines for which
// `take` threw one.
void import_rows(const fs::path& path, const CsvTable& table,
                 const std::function<void(const CsvRow&)>& take);

// One line of RFC 4180. A cell that a spreadsheet would take for a formula gets an apostrophe
// before it, which parse_csv() takes off again.
std::string csv_line(const Strings& cells);

}  // namespace requal
