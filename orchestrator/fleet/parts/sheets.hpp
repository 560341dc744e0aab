#pragma once
// Inventories of parts and lists of spares, as CSV.
#include "orchestrator/store/part_records.hpp"
#include "orchestrator/validation/parts/fields.hpp"

namespace requal {

enum class Sheet { inventory, spares };

struct SheetText {
  // An import is one transaction, which every other writer waits for.
  static constexpr size_t kMostBytes = 16 * kMiB;

  std::string text;
  std::string file;   // only a name, for errors and for the parts' history
  std::string dates;  // "dmy" or "mdy"; by default as the text's other dates show
};
BOOST_DESCRIBE_STRUCT(SheetText, (), (text, file, dates))

struct SheetSummary {
  int added = 0;
  int updated = 0;
  int unchanged = 0;
  Strings notes;  // on what a row said and was not believed
  Strings ignored_columns;
};
BOOST_DESCRIBE_STRUCT(SheetSummary, (), (added, updated, unchanged, notes, ignored_columns))

// Adds parts and updates those that are known; an empty cell changes nothing. Throws InputError,
// naming each bad line, and then the caller must not commit.
SheetSummary import_sheet(Transaction& transaction, Sheet sheet, const SheetText& given);
std::string export_sheet(Transaction& transaction, Sheet sheet, PartFilter filter);

}  // namespace requal
